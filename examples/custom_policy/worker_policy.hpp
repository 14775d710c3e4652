#pragma once

#include <seam/seam.hpp>

#include <cstdlib>
#include <cstring>
#include <future>
#include <memory>
#include <mutex>

/// A policy whose device is a chain of background tasks, with a copy of the memory of its own.
class worker_driver {
 public:
  using bytes = std::unique_ptr<std::byte, decltype(&std::free)>;
  struct memory {
    bytes on_host, on_device;
  };
  using fence = std::shared_future<void>;
  static constexpr bool splittable = true;

  worker_driver& queue() { return *this; }

  /// Runs `task` after all that was enqueued before it.
  fence enqueue(auto task) {
    const std::lock_guard lock{mutex_};
    return last_ = std::async(std::launch::async, [before = last_, task]() mutable {
             if (before.valid()) std::exchange(before, {}).wait();
             task();
           });
  }

  memory allocate(const seam::allocation_request& r) { return {aligned(r), aligned(r)}; }
  void deallocate(memory& /*m*/) noexcept {}  // The handle frees itself.
  std::byte* device(memory& m) noexcept { return m.on_device.get(); }

  std::byte* to_host(memory& m, const seam::handover& h) {
    std::byte *to = m.on_host.get() + h.offset, *from = device(m) + h.offset;
    const std::lock_guard lock{mutex_};
    for (std::size_t i = 0; h.contents && i < h.bytes; ++i) {
      if (to[i] != from[i]) to[i] = from[i];  // Another reader may hold the bytes that are right.
    }
    return to;
  }

  void to_device(memory& m, const seam::handover& h) {
    if (h.contents) std::memcpy(device(m) + h.offset, h.host, h.bytes);
  }

  void write(memory& m, std::size_t offset, std::span<const std::byte> from, bool /*idle*/) {
    wait(enqueue([&] { std::memcpy(device(m) + offset, from.data(), from.size()); }));
  }

  void read(memory& m, std::size_t offset, std::span<std::byte> into, bool /*idle*/) {
    wait(enqueue([&] { std::memcpy(into.data(), device(m) + offset, into.size()); }));
  }

  fence record() {
    return enqueue([] {});
  }
  bool reached(const fence& f) { return f.wait_for(std::chrono::seconds{0}) == ready; }
  void wait(const fence& f) { f.wait(); }

 private:
  static constexpr auto ready = std::future_status::ready;

  static bytes aligned(const seam::allocation_request& r) {
    void* p = std::aligned_alloc(r.alignment, (r.bytes + r.alignment - 1) & ~(r.alignment - 1));
    if (p == nullptr) throw seam::out_of_memory{"the worker has no memory left; ask for less"};
    return {static_cast<std::byte*>(p), std::free};
  }

  std::mutex mutex_;
  fence last_;
};

using worker_policy = seam::basic_policy<worker_driver>;

static_assert(seam::pointer_backend<worker_policy>);
