#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/runtime/stream_fence.hpp>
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
    endpoint(const typename Api::place& place,
             std::shared_ptr<const changing_stream> queue) noexcept
        : place_{place}, queue_{std::move(queue)} {}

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

   private:
    typename Api::place place_;
    std::shared_ptr<const changing_stream> queue_;
  };

  template <class Native>
  static constexpr bool copies_boxes = true;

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
