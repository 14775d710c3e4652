#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <utility>
#include <vector>

#include "simulator.hpp"
#include "user_code.hpp"

// After the headers that it needs.
#include "simulator_scheduler.inc"

namespace standin::gpu {

status create_stream(void** handle, bool non_blocking) {
  const lock held{state().mutex};
  *handle = state().new_handle();
  state().streams[*handle] = make_stream(non_blocking, false);
  count_handle("stream", 1);
  return status::ok;
}

status destroy_stream(void* handle) {
  const lock held{state().mutex};
  if (state().streams.erase(handle) == 0) return misuse("no such stream", status::invalid_handle);
  count_handle("stream", -1);
  return status::ok;
}

status describe_stream(void* handle, stream_info& info) {
  return with_stream(handle, [&](const stream_ptr& line, lock&) {
    info = line->info;
    return status::ok;
  });
}

status synchronize_stream(void* handle) {
  return use_stream(handle, [](const stream_ptr& line, lock& held) {
    line->unreleased_writes = false;
    if (line->capturing) line->capturing->invalidated = true;
    return await(held, awaited_work(*line));
  });
}

status query_stream(void* handle) {
  return use_stream(handle,
                    [](const stream_ptr& line, lock&) { return poll(awaited_work(*line)); });
}

status synchronize_device() {
  lock held{state().mutex};
  std::vector<task_ptr> tasks;
  for (const stream_ptr& line : state().busy) {
    if (line->info.owner == bound_context()) tasks.push_back(line->queue.back());
  }
  return await(held, tasks);
}

std::function<bool()> all_work_so_far() {
  const lock held{state().mutex};
  std::vector<task_ptr> tasks;
  for (const stream_ptr& line : state().busy) tasks.push_back(line->queue.back());
  return [tasks] {
    const lock again{state().mutex};
    return all_done(tasks);
  };
}

status enqueue(void* handle, work job) {
  return use_stream(handle, [&](const stream_ptr& line, lock&) {
    append(line, [run = std::move(job)] {
      if (const device_work running; running) run();
    });
    return status::ok;
  });
}

status launch(void* handle, work job, bool always) {
  return use_stream(handle, [&](const stream_ptr& line, lock&) {
    const auto waiting = std::ranges::count(line->queue, true, &task::is_host_function);
    if (std::cmp_greater_equal(waiting, settings().most_waiting_host_functions)) {
      return misuse("too many host functions wait in this stream, so the call would block");
    }
    state().coarse_grained = state().coarse_grained && settings().pageable_access;
    line->unreleased_writes = state().coarse_grained;
    const task_ptr added = append(line, [run = std::move(job), always] {
      in_user_code = true;
      if (always || !device_lost()) run();
      in_user_code = false;
    });
    if (added) added->is_host_function = true;
    return status::ok;
  });
}

void note_coarse_grained_memory() {
  const lock held{state().mutex};
  state().coarse_grained = true;
}

}  // namespace standin::gpu

#include "simulator_events.inc"
#include "simulator_graphs.inc"
