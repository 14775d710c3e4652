#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>

#include <seam/channel/detail/release_hold.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/shared_by_key.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/block_kernel_source.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// How a runtime loads and launches the kernel of `block_kernel_source`. The calls need a scope.
/// `kernel_address` gives the device's alias of an address, or null if kernels do not reach it.
template <class Calls, class Stream>
concept block_kernel_calls =
    requires(typename Calls::module_type loaded, typename Calls::function kernel, Stream queue,
             void* argument, std::byte* address, int device) {
      { Calls::load() } -> std::same_as<typename Calls::module_type>;
      { Calls::find(loaded, block_kernel_name) } -> std::same_as<typename Calls::function>;
      Calls::launch(kernel, 1U, 1U, argument, queue);
      Calls::unload(loaded);
      { Calls::kernel_address(address, device) } -> std::same_as<std::byte*>;
      { Calls::load_failure } -> std::convertible_to<const char*>;
    };

template <class Api>
concept block_kernel_api =
    stream_api<Api> && block_kernel_calls<typename Api::kernel_calls, typename Api::stream>;

/// The largest grid of one launch. A small copy takes fewer groups of threads.
struct block_grid {
  unsigned groups;
  unsigned threads;  // In each group; at most 1024.
};

/// The link is the limit, so the other multiprocessors are left to the user's kernels.
inline constexpr block_grid grid_across_link{8, 1024};
inline constexpr block_grid grid_within_device{1024, 256};

/// A runtime without `kernel_calls` has no such kernel.
template <stream_api Api>
class block_kernel {
 public:
  [[nodiscard]] static std::shared_ptr<block_kernel> of(const typename Api::place& /*place*/) {
    return nullptr;
  }
};

/// The kernel that copies scattered blocks, which is loaded when it is first needed.
template <block_kernel_api Api>
class block_kernel<Api> {
  using calls = typename Api::kernel_calls;

 public:
  /// The one that all engines and policies of `place` share.
  [[nodiscard]] static std::shared_ptr<block_kernel> of(const typename Api::place& place) {
    return shared_by_key<block_kernel, typename Api::place>::get(place, place);
  }

  explicit block_kernel(const typename Api::place& place) noexcept : place_{place} {}

  /// Why `load` would return false, as far as that is known without trying; otherwise null.
  [[nodiscard]] const char* obstacle() const noexcept {
    if (kernel_ != nullptr) return nullptr;
    if (failed_) return calls::load_failure;
    bool held = false;
    unless_held([] {}, [&](held_releases& /*all*/) { held = true; });
    return held ? "loading the copy kernel would wait for a channel's kernel; make one such copy "
                  "before device_end() is called"
                : nullptr;
  }

  /// Returns whether the kernel is loaded now. A failure is not tried again.
  bool load() noexcept {
    if (kernel_ != nullptr) return true;
    const std::lock_guard lock{mutex_};
    if (kernel_ == nullptr && !failed_) {
      unless_held([this] { failed_ = failure_of([this] { load_now(); }) != nullptr; });
    }
    return kernel_ != nullptr;
  }

  /// Enqueues the copy, in as many launches as its numbers need. Needs `load`, and a scope.
  void enqueue(std::byte* to, const std::byte* from, const block_copy& blocks, block_grid grid,
               typename Api::stream queue) const {
    const bool two_tables = !blocks.to.numbers.empty() && !blocks.from.numbers.empty();
    const std::size_t most = block_launch::capacity / (two_tables ? 2 : 1);
    for (std::size_t first = 0; first < blocks.count; first += most) {
      block_launch job =
          launch_of(to, from, blocks.part(first, std::min(blocks.count - first, most)));
      const unsigned groups = std::min((job.words - 1) / grid.threads + 1, grid.groups);
      calls::launch(kernel_, groups, grid.threads, &job, queue);
    }
  }

 private:
  void load_now() {
    const typename Api::scope inside{place_};
    module_ = {place_, calls::load()};
    kernel_ = calls::find(module_.get(), block_kernel_name);
  }

  /// A block is less than 1 MiB, so the words of one launch can be counted in 32 bits.
  static block_launch launch_of(std::byte* to, const std::byte* from, const block_copy& part) {
    block_launch job{};
    job.to = to + part.to.offset;
    job.from = from + part.from.offset;
    const std::size_t bits = address_of(job.to) | address_of(job.from) | part.block_bytes;
    job.word_bytes = bits % 16 == 0 ? 16 : bits % 4 == 0 ? 4 : 1;
    job.block_words = static_cast<std::uint32_t>(part.block_bytes / job.word_bytes);
    job.words = static_cast<std::uint32_t>(part.count * job.block_words);

    std::uint32_t used = 0;
    const auto add_table = [&](std::span<const std::uint64_t> numbers) {
      const std::uint32_t start = used;
      for (const std::uint64_t each : numbers)
        job.numbers[used++] = static_cast<std::uint32_t>(each);
      return numbers.empty() ? block_launch::no_table : start;
    };
    job.to_table = add_table(part.to.numbers);
    job.from_table = add_table(part.from.numbers);
    return job;
  }

  typename Api::place place_;
  std::mutex mutex_;  // Lets one thread load.
  api_handle<Api, typename calls::module_type, &calls::unload, true> module_;
  std::atomic<typename calls::function> kernel_{nullptr};
  std::atomic<bool> failed_{false};
};

}  // namespace seam::detail
