#include <atomic>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "simulator.hpp"
#include "user_code.hpp"

namespace standin::gpu {
namespace {

constexpr int max_devices = 4;
constinit std::array<context, max_devices> primaries{{{0}, {1}, {2}, {3}}};
constinit std::atomic<bool> shut_down{false};

// Trivially destructible, because the destructors of thread-local objects make calls too.
constinit thread_local std::array<context*, 32> stack{};
constinit thread_local std::size_t top = 0;
constinit thread_local const char* current_call = "queued work";
constinit thread_local status last = status::ok;

// The real runtime registers its exit handler in its first call, so it is gone before any static
// object that was constructed earlier.
void start_runtime() {
  [[maybe_unused]] static const int registered = std::atexit([] { shut_down = true; });
}

status attempt(effect kind, bool must_fail, const std::function<status()>& body) {
  if (in_user_code) return misuse("called from a host function", status::not_permitted);
  if (shut_down) return misuse("the runtime has shut down", status::shut_down);
  if (settings().devices == 0) return status::no_device;
  if (kind == effect::selects && (!must_fail || device_lost())) return body();
  if (!must_fail && !device_lost()) {
    const status result = body();
    // If another thread lost the device meanwhile, work that was waited for or polled may have
    // been dropped. What was created or enqueued exists, and must not be denied.
    const bool observes =
        kind == effect::completes || std::strstr(current_call, "Query") != nullptr;
    return observes && device_lost() ? status::device_lost : result;
  }
  if (kind == effect::completes) body();
  if (device_lost()) return status::device_lost;
  return kind == effect::allocates ? status::out_of_memory : status::injected;
}

}  // namespace

status call(const char* name, effect kind, const std::function<status()>& body) {
  start_runtime();
  const char* outer = std::exchange(current_call, name);
  if ((kind == effect::allocates || kind == effect::completes ||
       std::strstr(name, "Query") != nullptr) &&
      std::strstr(name, "EndCapture") == nullptr) {
    unsafe_during_capture();
  }
  const status result = attempt(kind, count_call(name), body);
  inspect_released_memory();
  current_call = outer;
  return result;
}

status misuse(const std::string& rule, status result) {
  violation(current_call + (": " + rule));
  return result;
}

bool is_rocm() { return std::strncmp(current_call, "hip", 3) == 0; }
status& last_error() { return last; }
bool has_shut_down() { return shut_down; }

bool is_device(int device) {
  return device >= 0 && device < settings().devices && device < max_devices;
}

std::array<unsigned char, 16> uuid(int device) {
  std::array<unsigned char, 16> bytes{'s', 't', 'a', 'n', 'd', 0, 'i', 'n'};
  bytes.back() = static_cast<unsigned char>(device + 1);
  return bytes;
}

context* primary_context(int device) { return &primaries.at(static_cast<std::size_t>(device)); }
context* current_context() { return stack[top]; }
void set_context(context* wanted) { stack[top] = wanted; }
void push_context(context* wanted) { stack.at(++top) = wanted; }
context* pop_context() { return top == 0 ? std::exchange(stack[0], nullptr) : stack[top--]; }

context* bound_context() {
  if (current_context() == nullptr) set_context(primary_context(0));
  return current_context();
}

}  // namespace standin::gpu
