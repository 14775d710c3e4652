// Late completion. Every command waits for a user event of the layer's, which is set when something
// waits for the command, or some time after its queue was flushed.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "opencl_layer.hpp"

namespace standin::opencl {
namespace {

using clock = std::chrono::steady_clock;

struct scheduler {
  std::map<cl_event, command_ptr> by_event;
  std::map<cl_command_queue, std::vector<command_ptr>> by_queue;
  std::map<cl_command_queue, command_ptr> barriers;
  std::vector<command_ptr> opened;
  bool timer_runs = false;
  bool exiting = false;
};

scheduler& state() {
  static auto* const instance = new scheduler;
  return *instance;
}

template <class T>
T queue_info(cl_command_queue queue, cl_command_queue_info what) {
  T value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression, bugprone-multi-level-implicit-pointer-conversion)
  REAL(clGetCommandQueueInfo)(queue, what, sizeof(T), &value, nullptr);
  return value;
}

std::vector<command_ptr> pending_on(cl_command_queue queue) {
  const auto found = state().by_queue.find(queue);
  return found == state().by_queue.end() ? std::vector<command_ptr>{} : found->second;
}

command_ptr pending_for(cl_event event) {
  const auto found = state().by_event.find(event);
  return found == state().by_event.end() ? nullptr : found->second;
}

void start(std::vector<command_ptr> wanted) {
  std::vector<cl_event> gates;
  while (!wanted.empty()) {
    const command_ptr next = std::move(wanted.back());
    wanted.pop_back();
    if (next->gate == nullptr) continue;
    gates.push_back(std::exchange(next->gate, nullptr));
    for (const touch& use : next->touches) use.memory->begin_use();
    state().opened.push_back(next);
    wanted.insert(wanted.end(), next->after.begin(), next->after.end());
  }
  for (cl_event gate : gates) {
    REAL(clSetUserEventStatus)(gate, CL_COMPLETE);
    REAL(clReleaseEvent)(gate);
  }
}

void run_timer() {
  const driver_scope scope;
  for (bool waiting = true; waiting;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
    const std::scoped_lock lock{layer_mutex()};
    waiting = false;
    if (!state().exiting) {
      settle();
      std::vector<command_ptr> due;
      for (const auto& [event, held] : state().by_event) {
        waiting = waiting || held->flushed;
        if (held->flushed && held->due <= clock::now()) due.push_back(held);
      }
      start(due);
    }
    state().timer_runs = waiting;
  }
}

void flush(cl_command_queue queue) {
  const int latency = settings().latency_us;
  for (const command_ptr& held : pending_on(queue)) {
    if (std::exchange(held->flushed, true)) continue;
    held->due =
        latency < 0 ? clock::time_point::max() : clock::now() + std::chrono::microseconds{latency};
    if (!std::exchange(state().timer_runs, true)) std::thread{run_timer}.detach();
  }
  // The runtime must not be given work while it is being torn down.
  [[maybe_unused]] static const int registered = std::atexit([] {
    const std::scoped_lock lock{layer_mutex()};
    state().exiting = true;
  });
}

std::vector<command_ptr> predecessors(const request& wanted) {
  std::vector<command_ptr> after;
  for (cl_uint i = 0; i < wanted.wait_count; ++i) {
    const command_ptr other = pending_for(wanted.wait_list[i]);
    if (!other) continue;
    if (other->queue != wanted.queue && !other->flushed) {
      misuse("it waits for an event of a queue that was not flushed");
    }
    after.push_back(other);
  }
  const auto line = state().by_queue.find(wanted.queue);
  if (line == state().by_queue.end()) return after;
  const auto properties =
      queue_info<cl_command_queue_properties>(wanted.queue, CL_QUEUE_PROPERTIES);
  if ((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0) {
    after.push_back(line->second.back());
  } else if (wanted.order != ordering::plain && wanted.wait_count == 0) {
    after = line->second;
  } else if (state().barriers.contains(wanted.queue)) {
    after.push_back(state().barriers[wanted.queue]);
  }
  return after;
}

bool follows(const std::vector<command_ptr>& after, const command& earlier) {
  std::vector<const command*> open;
  std::set<const command*> seen;
  open.reserve(after.size());
  for (const command_ptr& first : after) open.push_back(first.get());
  while (!open.empty() && !earlier.done) {
    const command* next = open.back();
    open.pop_back();
    if (next == &earlier) return true;
    if (!seen.insert(next).second) continue;
    for (const command_ptr& before : next->after) open.push_back(before.get());
  }
  return earlier.done;
}

void check_host_access(const touch& use, const std::vector<command_ptr>& after) {
  if (use.memory->pending == 0) return;
  for (const auto& [event, other] : state().by_event) {
    for (const touch& earlier : other->touches) {
      const bool reads = earlier.how == role::reads || earlier.how == role::maps_to_read;
      const bool by_host = earlier.how >= role::maps_to_read && use.how != role::frees;
      if (earlier.memory != use.memory || by_host || (reads && use.how == role::maps_to_read)) {
        continue;
      }
      if (follows(after, *other)) continue;
      misuse("it is not ordered after earlier work on the same memory");
      return;
    }
  }
}

void check_touch(const touch& use, const std::vector<command_ptr>& after) {
  allocation& memory = *use.memory;
  std::erase_if(memory.dying_parts, [](const auto& part) { return part.expired(); });
  if (!memory.dying_parts.empty()) {
    misuse(
        "a kernel has the last reference to a sub-buffer of this buffer, which crashes PoCL 7.1");
  }
  if (use.how == role::unmaps || (!memory.needs_maps && use.how != role::frees)) return;
  std::erase_if(memory.unmaps, [](const auto& old) { return old.expired(); });
  for (const auto& unmap : memory.unmaps) {
    if (!follows(after, *unmap.lock())) misuse("it is not ordered after an unmap, which is late");
  }
  if (use.how >= role::maps_to_read) return check_host_access(use, after);
  for (const mapping& held : memory.mappings) {
    if (use.how == role::reads && !held.writes()) continue;
    misuse("the device uses memory of which a part is mapped");
    return;
  }
}

}  // namespace

void settle() {
  std::vector<command_ptr> over;
  std::erase_if(state().opened, [&](const command_ptr& running) {
    cl_int status = CL_QUEUED;
    REAL(clGetEventInfo)
    (running->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, nullptr);
    running->done = status <= CL_COMPLETE;
    if (running->done) over.push_back(running);
    return running->done;
  });
  if (over.empty()) return;
  std::erase_if(state().barriers, [](const auto& barrier) { return barrier.second->done; });
  for (auto line = state().by_queue.begin(); line != state().by_queue.end();) {
    std::erase_if(line->second, [](const command_ptr& held) { return held->done; });
    line = line->second.empty() ? state().by_queue.erase(line) : std::next(line);
  }
  for (const command_ptr& ended : over) {
    state().by_event.erase(ended->event);
    for (const touch& use : std::exchange(ended->touches, {})) {
      --use.memory->pending;
      use.memory->end_use();
    }
    ended->after.clear();
    ended->payload.reset();
  }
  for (const command_ptr& ended : over) REAL(clReleaseEvent)(ended->event);
  // A command that was polled early in this pass may have ended before one that was polled later.
  settle();
}

void start_all(cl_command_queue queue) {
  flush(queue);
  start(pending_on(queue));
}

cl_int entry::enqueue(const request& wanted, const real_call& submit,
                      const std::function<void()>& accepted) {
  const auto made = std::make_shared<command>();
  std::copy_if(wanted.touches.begin(), wanted.touches.end(), std::back_inserter(made->touches),
               [](const touch& use) { return use.memory != nullptr; });
  if (fails()) {
    bool first_use = false;
    for (const touch& use : made->touches) {
      first_use = first_use || !use.memory->used;
      if (use.how == role::unmaps) use.memory->unmap_failed = true;
    }
    return first_use && !device_lost() ? CL_MEM_OBJECT_ALLOCATION_FAILURE : CL_OUT_OF_RESOURCES;
  }
  settle();
  made->queue = wanted.queue;
  made->payload = wanted.payload;
  made->after = predecessors(wanted);
  for (const touch& use : made->touches) check_touch(use, made->after);

  cl_int code = CL_SUCCESS;
  made->gate =
      REAL(clCreateUserEvent)(queue_info<cl_context>(wanted.queue, CL_QUEUE_CONTEXT), &code);
  if (code != CL_SUCCESS) return CL_INVALID_COMMAND_QUEUE;
  std::vector<cl_event> waits(wanted.wait_list, wanted.wait_list + wanted.wait_count);
  // With the gate in it the list is no longer empty, which meant "everything before".
  if (wanted.order != ordering::plain && waits.empty()) {
    for (const command_ptr& before : made->after) waits.push_back(before->event);
  }
  waits.push_back(made->gate);
  code = submit(static_cast<cl_uint>(waits.size()), waits.data(), &made->event);
  if (code != CL_SUCCESS) {
    REAL(clSetUserEventStatus)(made->gate, CL_COMPLETE);
    REAL(clReleaseEvent)(made->gate);
    return code;
  }

  state().by_event[made->event] = made;
  state().by_queue[made->queue].push_back(made);
  if (wanted.order == ordering::barrier) state().barriers[made->queue] = made;
  for (const touch& use : made->touches) {
    ++use.memory->pending;
    use.memory->used = true;
    if (use.how == role::unmaps) use.memory->unmaps.push_back(made);
  }
  if (accepted) accepted();
  if (wanted.event != nullptr) {
    REAL(clRetainEvent)(*wanted.event = made->event);
    count_handle("cl_event", 1);
  }
  if (!wanted.blocking) return CL_SUCCESS;
  flush(made->queue);
  start({made});
  cl_event event = made->event;
  REAL(clRetainEvent)(event);
  code = unlocked([&] { return REAL(clWaitForEvents)(1, &event); });
  REAL(clReleaseEvent)(event);
  return device_lost() ? CL_OUT_OF_RESOURCES : code;
}

}  // namespace standin::opencl

#include "opencl_waits.inc"
