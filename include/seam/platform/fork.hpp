#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include <seam/platform/process_wide.hpp>

#if defined(__linux__)
#include <pthread.h>
#endif

namespace seam::detail {

struct fork_counter {
  static constexpr const char* name = "forks";
  std::atomic<unsigned> count{0};
};

/// A number that is different in a forked child.
[[gnu::always_inline]] inline unsigned fork_count() noexcept {
  return process_wide<fork_counter>().count.load(std::memory_order_relaxed);
}

#if defined(__linux__)
// Every module counts, because the C library forgets the handler of one that is unloaded.
[[gnu::visibility("hidden")]] inline const bool counts_forks = [] {
  static_cast<void>(fork_count());
  return ::pthread_atfork(nullptr, nullptr, [] { ++process_wide<fork_counter>().count; }) == 0;
}();
#endif

/// Has every forked child call `handler` first, for as long as the calling module is loaded.
inline bool call_after_fork([[maybe_unused]] void (*handler)()) noexcept {
#if defined(__linux__)
  return ::pthread_atfork(nullptr, nullptr, handler) == 0;
#else
  return true;
#endif
}

/// Remembers the process that an object was made in. A forked child has its parent's objects but
/// none of its threads or devices, so it must not wait for them, or take their locks, as it exits.
class process_stamp {
 public:
  [[nodiscard, gnu::always_inline]] bool inherited() const noexcept {
    return forks_ != fork_count();
  }

 private:
  unsigned forks_ = fork_count();
};

/// Like `std::make_shared`, but a forked child never destroys the object.
template <class T, class... Args>
std::shared_ptr<T> make_shared_in_process(Args&&... args) {
  return {new T(std::forward<Args>(args)...), [stamp = process_stamp{}](T* object) {
            if (!stamp.inherited()) delete object;
          }};
}

}  // namespace seam::detail
