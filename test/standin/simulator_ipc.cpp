#include <cstdint>
#include <cstring>
#include <map>
#include <mutex>

#include "simulator.hpp"

// Handles between processes. One process plays both, so opening a handle gives the exporter's own
// address or event, and the rules say what two real processes would not survive.
namespace standin::gpu {
namespace {

using lock = std::scoped_lock<std::mutex>;

struct exported {
  void* object = nullptr;  // Null once it has been freed.
  bool is_event = false;
  int opened = 0;
};

struct registry {
  std::mutex mutex;
  std::map<std::uint64_t, exported> by_number;
  std::map<void*, std::uint64_t> numbers;
  std::map<void*, std::uint64_t> opened_events;
};

registry& state() {
  static auto* const instance = new registry;
  return *instance;
}

void make_handle(char* handle, void* object, bool is_event) {
  const lock held{state().mutex};
  const std::uint64_t number =
      state().numbers.try_emplace(object, state().by_number.size() + 1).first->second;
  state().by_number.try_emplace(number, exported{object, is_event, 0});
  std::memcpy(handle, &number, sizeof number);
}

std::uint64_t number_in(const char* handle) {
  std::uint64_t number = 0;
  std::memcpy(&number, handle, sizeof number);
  return number;
}

/// Counts one more opening, and returns the exporter's object, or null if there is none.
void* open_handle(const char* handle, bool is_event) {
  const lock held{state().mutex};
  const auto found = state().by_number.find(number_in(handle));
  if (found == state().by_number.end() || found->second.is_event != is_event) return nullptr;
  if (found->second.object != nullptr) ++found->second.opened;
  return found->second.object;
}

}  // namespace

status export_memory(char* handle, void* base) {
  const region found = locate(base);
  if (found.where != space::device || found.managed) return status::invalid_value;
  if (found.base != base) return misuse("not the start of an allocation");
  make_handle(handle, base, false);
  return status::ok;
}

status open_memory(void** base, const char* handle) {
  *base = open_handle(handle, false);
  if (*base == nullptr) return status::invalid_value;
  count_handle("ipc_memory", 1);
  return status::ok;
}

status close_memory(void* base) {
  const lock held{state().mutex};
  const auto found = state().numbers.find(base);
  if (found == state().numbers.end() || state().by_number[found->second].opened == 0) {
    return misuse("not memory that was opened");
  }
  --state().by_number[found->second].opened;
  count_handle("ipc_memory", -1);
  return status::ok;
}

status export_event(char* handle, void* event) {
  if (!is_interprocess(event)) return misuse("the event was not created for other processes");
  make_handle(handle, event, true);
  return status::ok;
}

status open_event(void** event, const char* handle) {
  void* const original = open_handle(handle, true);
  if (original == nullptr) return status::invalid_value;
  *event = duplicate_event(original);
  const lock held{state().mutex};
  state().opened_events[*event] = number_in(handle);
  return status::ok;
}

void forget_export(void* object) {
  const lock held{state().mutex};
  if (const auto opened = state().opened_events.extract(object)) {
    --state().by_number[opened.mapped()].opened;
  }
  if (const auto own = state().numbers.extract(object)) {
    exported& entry = state().by_number[own.mapped()];
    if (entry.opened != 0) misuse("another process still has it open");
    entry.object = nullptr;
  }
}

}  // namespace standin::gpu
