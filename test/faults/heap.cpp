#include "heap.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <new>
#include <string_view>
#include <utility>

#include "standin/control.hpp"

namespace faults::heap {
namespace {

// A thread inherits its creator's name, which tells the library's threads from the runtime's.
constexpr const char* watched_name = "fault sweep";
using thread_name = std::array<char, 16>;

constinit std::mutex mutex;
constinit std::atomic<bool> armed{false};
constinit std::atomic<std::size_t> count{0};
constinit std::array<void*, 1U << 14U> blocks{};
constinit std::size_t until_failure = 0;
constinit bool failed = false;
constinit thread_name usual_name{};

bool watched() {
  if (!armed || standin::inside_driver()) return false;
  thread_name name{};
  prctl(PR_GET_NAME, name.data());
  return std::string_view{name.data()} == watched_name;
}

void* allocate(std::size_t bytes, std::align_val_t alignment = std::align_val_t{16}) noexcept {
  std::unique_lock lock{mutex, std::defer_lock};
  if (watched()) lock.lock();
  if (lock && until_failure != 0 && std::exchange(until_failure, until_failure - 1) == 1) {
    failed = true;
    return nullptr;
  }
  void* block = nullptr;
  const std::size_t least = std::max(static_cast<std::size_t>(alignment), sizeof(void*));
  if (posix_memalign(&block, least, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
  if (lock) blocks.at(count++) = block;
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc{}; }

void release(void* block) noexcept {
  if (count != 0) {
    const std::scoped_lock lock{mutex};
    auto* const end = blocks.data() + count;
    if (auto* const found = std::find(blocks.data(), end, block); found != end) {
      *found = blocks[--count];
    }
  }
  std::free(block);
}

}  // namespace

void arm(std::size_t nth) {
  prctl(PR_GET_NAME, usual_name.data());
  prctl(PR_SET_NAME, watched_name);
  const std::scoped_lock lock{mutex};
  until_failure = nth;
  failed = false;
  armed = true;
}

bool disarm() {
  prctl(PR_SET_NAME, usual_name.data());
  const std::scoped_lock lock{mutex};
  armed = false;
  return failed;
}

std::size_t live() { return count; }

}  // namespace faults::heap

using faults::heap::allocate;
using faults::heap::or_throw;
using faults::heap::release;
using std::align_val_t;
using std::nothrow_t;
using std::size_t;

// Every form, because a sanitizer's own would not forward to the basic one.
#define REPLACE(create, destroy)                                                      \
  void* operator create(size_t n) { return or_throw(allocate(n)); }                   \
  void* operator create(size_t n, align_val_t a) { return or_throw(allocate(n, a)); } \
  void* operator create(size_t n, const nothrow_t&) noexcept { return allocate(n); }  \
  void* operator create(size_t n, align_val_t a, const nothrow_t&) noexcept {         \
    return allocate(n, a);                                                            \
  }                                                                                   \
  void operator destroy(void* p) noexcept { release(p); }                             \
  void operator destroy(void* p, size_t) noexcept { release(p); }                     \
  void operator destroy(void* p, align_val_t) noexcept { release(p); }                \
  void operator destroy(void* p, size_t, align_val_t) noexcept { release(p); }        \
  void operator destroy(void* p, const nothrow_t&) noexcept { release(p); }           \
  void operator destroy(void* p, align_val_t, const nothrow_t&) noexcept { release(p); }

REPLACE(new, delete)
REPLACE(new[], delete[])
