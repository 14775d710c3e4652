#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/block_kernel.hpp>
#include <seam/runtime/detail/pinned_mapping.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/runtime/stream_fence.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/transfer/staging_link.hpp>

namespace seam {

/// The `staging_link` of CUDA and HIP: a stream of its own. The concept describes its members.
template <stream_api Api>
class stream_link {
  /// @cond INTERNAL
  using scope = typename Api::scope;
  using changing_stream = std::atomic<typename Api::stream>;  // A policy's changes for a channel.

 public:
  using address = std::byte*;
  using event = stream_fence<Api>;
  using pinned_memory = pinned_allocation<Api>;

  class endpoint {
   public:
    endpoint(typename Api::stream queue) : endpoint{Api::place_of_stream(queue), queue} {}
    endpoint(const typename Api::place& place, typename Api::stream queue)
        : endpoint{place, std::make_shared<const changing_stream>(queue)} {}
    endpoint(const typename Api::place& place, std::shared_ptr<const changing_stream> queue)
        : place_{place}, queue_{std::move(queue)}, kernel_{detail::block_kernel<Api>::of(place)} {}

    [[nodiscard]] const typename Api::place& place() const noexcept { return place_; }
    [[nodiscard]] typename Api::stream queue() const noexcept { return queue_->load(); }
    [[nodiscard]] static bool shares_memory() noexcept { return false; }
    [[nodiscard]] static bool single_threaded() noexcept { return false; }

    [[nodiscard]] staging_route route_for(std::span<const std::byte> array) const {
      const scope inside{place_};
      const memory_kind kind = Api::kind_of(array.data(), array.size());
      const bool known = kind == memory_kind::pinned || kind == memory_kind::device;
      return known ? staging_route::direct : staging_route::staged;
    }

    [[nodiscard]] pinned_memory allocate_pinned(std::size_t bytes) const {
      const scope inside{place_};
      return {place_, bytes};
    }

    [[nodiscard]] std::shared_ptr<void> pin_mapping(std::span<const std::byte> pages,
                                                    std::shared_ptr<const void> mapping) const {
      return detail::pin_mapping<Api>(place_, pages, std::move(mapping));
    }

    [[nodiscard]] const char* cannot_copy_blocks(const address& /*device*/) const noexcept
      requires detail::block_kernel_api<Api>
    {
      return kernel_->obstacle();
    }

    void load_block_kernel() const noexcept
      requires detail::block_kernel_api<Api>
    {
      kernel_->load();
    }

    [[nodiscard]] detail::block_kernel<Api>& block_kernel() const noexcept { return *kernel_; }

   private:
    typename Api::place place_;
    std::shared_ptr<const changing_stream> queue_;
    std::shared_ptr<detail::block_kernel<Api>> kernel_;
  };

  template <class Native>
  static constexpr bool copies_boxes = true;
  static constexpr bool kernels_reach_host = detail::block_kernel_api<Api>;

  [[nodiscard]] static address address_of(std::byte* memory, std::size_t offset) noexcept {
    return memory + offset;
  }
  [[nodiscard]] static event event_of(event fence) noexcept { return fence; }
  [[nodiscard]] static bool reached(const event& end) { return end.reached(); }
  static void wait(const event& end) { end.wait(); }

  stream_link(const endpoint& where, bool uploads) noexcept : endpoint_{where}, uploads_{uploads} {}

  void follow(const event& after) {
    if (after.event() == nullptr) return;
    const scope inside{endpoint_.place()};
    Api::follow(stream(), after.event());
  }

  void call(link_callback& callback) {
    const scope inside{endpoint_.place()};
    Api::template call<&run_callback>(&callback, stream());
  }

  void copy(address device, std::byte* host, const strided_box& box) {
    const scope inside{endpoint_.place()};
    std::pair to{device + box.slot_offset, box.slot_pitch};
    std::pair from{host, box.array_pitch};
    if (!uploads_) std::swap(to, from);
    if (box.rows == 1) return Api::copy(to.first, from.first, box.row_bytes, stream());
    Api::copy_2d(to.first, to.second, from.first, from.second, box.row_bytes, box.rows, stream());
  }

  void copy_blocks(const address& device, std::byte* host, const block_copy& blocks)
    requires detail::block_kernel_api<Api>
  {
    const scope inside{endpoint_.place()};
    auto& kernel = endpoint_.block_kernel();
    std::byte* const alias = kernel_address(host, uploads_ ? blocks.from : blocks.to, blocks);
    if (alias != nullptr && kernel.load()) {
      const auto [to, from] = target_and_source(device, alias);
      return kernel.enqueue(to, from, blocks, detail::grid_across_link, stream());
    }
    const std::pair ends = target_and_source(device, host);
    blocks.for_each_block([&](std::size_t target, std::size_t source) {
      Api::copy(ends.first + target, ends.second + source, blocks.block_bytes, stream());
    });
  }

  void copy_runs(const address& device, std::byte* host, std::span<const box_copy> runs)
    requires requires(typename Api::stream queue) { Api::copy_runs(device, host, runs, queue); }
  {
    const scope inside{endpoint_.place()};
    const auto [to, from] = target_and_source(device, host);
    Api::copy_runs(to, from, runs, stream());
  }

  [[nodiscard]] event submit() {
    if (!events_) events_ = std::make_shared<typename event::pool>(endpoint_.place());
    const scope inside{endpoint_.place()};
    return events_->record(stream());
  }

  void hold_queue(const event& end) {
    const scope inside{endpoint_.place()};
    Api::follow(endpoint_.queue(), end.event());
  }

  void drain() const {
    if (!opened_) return;
    const scope inside{endpoint_.place()};
    Api::synchronize(stream_.get());
  }
  /// @endcond

 private:
  static void run_callback(void* callback) noexcept {
    static_cast<link_callback*>(callback)->run(*static_cast<link_callback*>(callback));
  }

  [[nodiscard]] std::pair<std::byte*, std::byte*> target_and_source(
      std::byte* device, std::byte* host) const noexcept {
    return uploads_ ? std::pair{device, host} : std::pair{host, device};
  }

  /// What kernels call `host`, or null if they do not reach it. The runtime is asked about the
  /// first block, because `host` itself may lie before the part that is pinned.
  [[nodiscard]] std::byte* kernel_address(std::byte* host, const block_place& side,
                                          const block_copy& blocks) const
    requires detail::block_kernel_api<Api>
  {
    const auto number = static_cast<std::size_t>(side.numbers.empty() ? 0 : side.numbers[0]);
    const std::size_t first = side.offset + number * blocks.block_bytes;
    std::byte* const alias =
        Api::kernel_calls::kernel_address(host + first, endpoint_.place().device);
    return alias != nullptr ? alias - first : nullptr;
  }

  typename Api::stream stream() {
    if (!opened_) {
      stream_ = {endpoint_.place(), Api::create_stream()};
      opened_ = true;
    }
    return stream_.get();
  }

  const endpoint& endpoint_;
  bool uploads_;
  std::atomic<bool> opened_{false};
  detail::owned_stream<Api> stream_;
  std::shared_ptr<typename event::pool> events_;
};

}  // namespace seam
