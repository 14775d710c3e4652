// Work is put off until somebody waits for it or its latency has passed. A wait hurries only what
// it depends on, so a missing dependency shows as stale data, and does so on every run.
namespace standin::gpu {
namespace {

using clock = std::chrono::steady_clock;
using lock = std::unique_lock<std::mutex>;

struct task;
using task_ptr = std::shared_ptr<task>;

struct task {
  work job;
  std::vector<task_ptr> after;
  clock::time_point due;
  bool only_for_event = false;  // It follows the legacy stream, and a wait for its own does not.
  bool is_host_function = false;
  bool wanted = false;
  bool done = false;
  int polls = 0;
};

using node_set = std::set<std::size_t>;  // By their places in one capture.

struct capture {
  std::vector<work> nodes;
  const void* origin = nullptr;
  bool relaxed = false;
  bool invalidated = false;
  bool ended = false;
  std::uintptr_t id = 0;
  std::shared_ptr<capture> left_over{};  // An invalidated one, in which ROCm left the origin.
  node_set leaves{};                     // The nodes on which no other depends.
};
using capture_ptr = std::shared_ptr<capture>;

struct stream {
  stream_info info;
  bool legacy = false;
  bool unreleased_writes = false;
  capture_ptr capturing;
  std::uintptr_t nodes_of = 0;  // The capture whose nodes its next node would depend on.
  node_set last_nodes;
  std::deque<task_ptr> queue;
};
using stream_ptr = std::shared_ptr<stream>;

struct event {
  context* owner = nullptr;
  bool releases_to_system = false;
  bool hides_writes = false;
  task_ptr mark;
  capture_ptr captured;
  bool interprocess = false;
  std::uintptr_t nodes_of = 0;  // The capture whose nodes it stands for.
  int records = 0;
  node_set last_nodes{};
  std::weak_ptr<stream> recorded_on{};
  bool opened = false;  // From another process's handle.
};

struct scheduler {
  std::mutex mutex;
  std::condition_variable changed;
  std::map<void*, stream_ptr> streams;
  std::map<std::pair<context*, std::thread::id>, stream_ptr> implicit;
  std::vector<stream_ptr> busy;
  std::map<void*, event> events;
  std::map<void*, capture_ptr> graphs;
  std::uintptr_t serial = 0x1000;
  bool coarse_grained = false;

  // Handles are never reused, so a stale one is always recognised.
  void* new_handle() { return reinterpret_cast<void*>(serial += 16); }
};

scheduler& state() {
  static auto* const instance = new scheduler;
  return *instance;
}

void hurry(std::vector<task_ptr> open) {
  while (!open.empty()) {
    const task_ptr next = std::move(open.back());
    open.pop_back();
    if (std::exchange(next->wanted, true)) continue;
    open.insert(open.end(), next->after.begin(), next->after.end());
  }
  state().changed.notify_all();
}

bool all_done(const std::vector<task_ptr>& tasks) {
  return std::all_of(tasks.begin(), tasks.end(), [](const task_ptr& t) { return t->done; });
}

status await(lock& held, const std::vector<task_ptr>& tasks) {
  hurry(tasks);
  state().changed.wait(held, [&] { return all_done(tasks); });
  return status::ok;
}

// One poll must not make the work run, and a polling loop must not crawl.
status poll(const std::vector<task_ptr>& tasks) {
  if (all_done(tasks)) return status::ok;
  if (settings().latency_us >= 0 && ++tasks.back()->polls > 8) hurry(tasks);
  return status::not_ready;
}

void serve(const stream_ptr& line) {
  const driver_scope scope;
  lock held{state().mutex};
  while (!line->queue.empty()) {
    const task_ptr next = line->queue.front();
    state().changed.wait_until(held, next->due, [&] { return next->wanted; });
    state().changed.wait(held, [&] { return all_done(next->after); });
    held.unlock();
    if (next->job) std::exchange(next->job, {})();
    held.lock();
    next->done = true;
    next->after.clear();
    line->queue.pop_front();
    state().changed.notify_all();
  }
  std::erase(state().busy, line);
}

// What new work on `line` must follow: its own, and whatever the legacy stream's rules add.
std::vector<task_ptr> predecessors(const stream& line) {
  std::vector<task_ptr> tasks;
  for (const stream_ptr& other : state().busy) {
    const bool coupled = other->info.owner == line.info.owner && (line.legacy || other->legacy) &&
                         !line.info.non_blocking && !other->info.non_blocking;
    if (other.get() == &line || coupled) tasks.push_back(other->queue.back());
  }
  return tasks;
}

// What a wait for `line` covers. Neither it nor the record of an event adds anything to a blocking
// stream, so only a wait for that event follows the legacy stream's work. An H100 behaves so.
std::vector<task_ptr> awaited_work(const stream& line) {
  if (line.legacy) return predecessors(line);
  for (auto last = line.queue.rbegin(); last != line.queue.rend(); ++last) {
    if (!(*last)->only_for_event) return {*last};
  }
  return {};
}

task_ptr append(const stream_ptr& line, work job, const task_ptr& also_after = {}) {
  if (line->capturing) {
    if (job) {
      for (const std::size_t node : line->last_nodes) line->capturing->leaves.erase(node);
      line->last_nodes = {line->capturing->nodes.size()};
      line->capturing->leaves.insert(line->capturing->nodes.size());
      line->capturing->nodes.push_back(std::move(job));
      line->nodes_of = line->capturing->id;
    }
    return {};
  }
  const int latency = settings().latency_us;
  auto added = std::make_shared<task>();
  added->job = std::move(job);
  added->after = predecessors(*line);
  if (also_after) added->after.push_back(also_after);
  added->due =
      clock::now() + (latency < 0 ? std::chrono::hours{24} : std::chrono::microseconds{latency});
  line->queue.push_back(added);
  if (line->queue.size() == 1) {
    state().busy.push_back(line);
    std::thread{serve, line}.detach();
  }
  return added;
}

stream_ptr make_stream(bool non_blocking, bool legacy) {
  auto made = std::make_shared<stream>();
  made->info = {bound_context(), non_blocking, ++state().serial};
  made->legacy = legacy;
  return made;
}

stream_ptr find_stream(void* handle) {
  const auto number = reinterpret_cast<std::uintptr_t>(handle);
  if (number > 2) {
    const auto found = state().streams.find(handle);
    return found == state().streams.end() ? nullptr : found->second;
  }
  const auto thread = number == 2 ? std::this_thread::get_id() : std::thread::id{};
  stream_ptr& line = state().implicit[{bound_context(), thread}];
  if (!line) line = make_stream(false, number != 2);
  return line;
}

template <class F>
status with_stream(void* handle, F use) {
  lock held{state().mutex};
  const stream_ptr line = find_stream(handle);
  return line ? use(line, held) : misuse("no such stream", status::invalid_handle);
}

// The captures that work on `line` would have to follow, if it is the legacy stream.
std::vector<capture_ptr> captures_coupled_to(const stream& line) {
  std::vector<capture_ptr> found;
  if (!line.legacy) return found;
  for (const auto& [handle, other] : state().streams) {
    if (!other->capturing || other->capturing->ended) continue;
    if (!other->info.non_blocking && other->info.owner == line.info.owner)
      found.push_back(other->capturing);
  }
  return found;
}

status admit_work(const stream& line) {
  if (line.capturing && line.capturing->ended) return status::capture_invalidated;
  const std::vector<capture_ptr> coupled = captures_coupled_to(line);
  for (const capture_ptr& spoiled : coupled) spoiled->invalidated = true;
  return coupled.empty() ? status::ok : status::capture_implicit;
}

// The same as `with_stream`, for a call that adds work to the stream or waits for it.
template <class F>
status use_stream(void* handle, F use) {
  return with_stream(handle, [&](const stream_ptr& line, lock& held) {
    const status result = admit_work(*line);
    return result == status::ok ? use(line, held) : result;
  });
}

template <class F>
status with_event(void* handle, F use) {
  lock held{state().mutex};
  const auto found = state().events.find(handle);
  if (found == state().events.end()) return misuse("no such event", status::invalid_handle);
  return use(found->second, held);
}

// ROCm takes an older event for a part of the capture that its stream is in now.
capture_ptr capture_hiding(const event& older) {
  const stream_ptr line = older.recorded_on.lock();
  return line && is_rocm() ? line->capturing : nullptr;
}

status spoil(capture& hiding) {
  hiding.invalidated = true;
  return misuse("ROCm cannot be asked about an event whose stream is being captured");
}

status observe(const event& seen, status result) {
  if (result != status::ok || !seen.hides_writes) return result;
  return misuse("coarse-grained data needs an event that releases to the system", result);
}

}  // namespace
}  // namespace standin::gpu
