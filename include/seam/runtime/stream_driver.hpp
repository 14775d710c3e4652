#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>

#include <seam/memory/detail/pattern.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/block_kernel.hpp>
#include <seam/runtime/detail/box_calls.hpp>
#include <seam/runtime/detail/registrations.hpp>
#include <seam/runtime/stream_api.hpp>
#include <seam/runtime/stream_fence.hpp>
#include <seam/runtime/stream_link.hpp>
#include <seam/runtime/stream_options.hpp>
#include <seam/runtime/stream_queue.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/detail/blocks_as_boxes.hpp>
#include <seam/transfer/staging_engine.hpp>

namespace seam {

/// The base of a CUDA or HIP driver: a `stream_queue` with a staging engine, and with copies and
/// fills on it. A driver adds its `memory`, and says how that is allocated and changes owner.
///
/// Beside the policy's stream there is a private one. Transfers that no queued work conflicts with
/// go there, so that they never wait for the user's unrelated kernels.
///
/// A driver defines `memory`, `splittable`, `allocate`, `deallocate`, `device`, `to_host`,
/// `to_device`, `write` and `read`. If it also returns a `stream_copy_end` from `copy_end(memory)`,
/// then boxes, `copy_async` and copies between policies use the device and the engine.
template <stream_api Api>
class stream_driver : public stream_queue<Api> {
 public:
  using typename stream_queue<Api>::fence;
  using engine_type = staging_engine<stream_link<Api>>;  ///< The default engine.

  /// The arguments are those that `stream_policy` passes on.
  stream_driver(const stream_choice<Api>& choice, const stream_options& options)
      : stream_queue<Api>{choice}, options_{options}, engine_{make_engine()} {}

  /// See `driver_traits`.
  [[nodiscard]] static bool caches_slots() noexcept { return true; }

  /// See `driver_traits`.
  [[nodiscard]] std::size_t free_memory() const
    requires requires { Api::free_device_bytes(); }
  {
    const auto inside = this->enter();
    return Api::free_device_bytes();
  }

  /// The engine of the policy's pads.
  [[nodiscard]] engine_type default_engine() const noexcept { return engine_; }

  /// Pins `range` for as long as the result lives. If the user has pinned it, the result is null.
  [[nodiscard]] std::shared_ptr<void> pin(std::span<const std::byte> range) const {
    const auto inside = this->enter();
    std::optional held =
        detail::keep_pinned<Api>(this->place(), range, detail::read_only_memory::accepted);
    if (held) return *std::move(held);
    throw std::invalid_argument{"seam::pin was given " + std::to_string(range.size()) +
                                " bytes of which only some are pinned already; unpin those "
                                "first, or pin the rest alone"};
  }

  /// See `driver_traits`. A driver that adds `copy_end` gets this used.
  void copy_boxes(const stream_copy_end<Api>& to, const stream_copy_end<Api>& from,
                  std::span<const box_copy> boxes) {
    this->in_both_orders(to, from, [&](typename Api::stream queue) {
      for (const box_copy& each : boxes) {
        detail::enqueue_box<Api>(to.address(), from.address(), each, queue);
      }
    });
  }

  /// See `driver_traits`.
  [[nodiscard]] const char* cannot_copy_blocks(const stream_copy_end<Api>& to,
                                               const stream_copy_end<Api>& from) const noexcept
    requires detail::block_kernel_api<Api>
  {
    if (to.queue->place() != from.queue->place()) {
      return "the copy kernel works within one device and context";
    }
    return stager().endpoint().block_kernel().obstacle();
  }

  /// See `driver_traits`.
  void copy_blocks(const stream_copy_end<Api>& to, const stream_copy_end<Api>& from,
                   const block_copy& blocks)
    requires detail::block_kernel_api<Api>
  {
    copy_blocks_of(*this, to, from, blocks);
  }

 protected:
  /// `copy_blocks` for a driver that has its own `copy_boxes`, which serves if the kernel cannot.
  template <std::derived_from<stream_driver> Driver>
  static void copy_blocks_of(Driver& driver, const stream_copy_end<Api>& to,
                             const stream_copy_end<Api>& from, const block_copy& blocks) {
    stream_driver& self = driver;
    auto& kernel = self.stager().endpoint().block_kernel();
    if (self.cannot_copy_blocks(to, from) != nullptr || !kernel.load()) {
      return detail::as_boxes(blocks, [&](auto boxes) { driver.copy_boxes(to, from, boxes); });
    }
    const bool pinned = to.kind == copy_end_kind::pinned || from.kind == copy_end_kind::pinned;
    self.in_both_orders(to, from, [&](typename Api::stream queue) {
      kernel.enqueue(to.address(), from.address(), blocks,
                     pinned ? detail::grid_across_link : detail::grid_within_device, queue);
    });
  }

  /// The settings that it was made with.
  [[nodiscard]] const stream_options& options() const noexcept { return options_; }

  /// What the runtime knows about `range`.
  [[nodiscard]] memory_kind kind_of(std::span<const std::byte> range) const {
    const auto inside = this->enter();
    return Api::kind_of(range.data(), range.size());
  }

  /// Enqueues a copy on the policy's stream.
  void enqueue_copy(std::byte* to, const std::byte* from, std::size_t bytes) const {
    const auto inside = this->enter();
    Api::copy(to, from, bytes, this->queue());
  }

  /// Enqueues a fill. The runtimes fill with one byte, so any other pattern is sent once and then
  /// repeated on the device.
  void enqueue_fill(std::byte* start, std::size_t bytes, std::span<const std::byte> pattern) {
    const auto inside = this->enter();
    if (detail::is_one_byte(pattern)) return Api::set(start, pattern[0], bytes, this->queue());
    const std::size_t prefix =
        this->capturing() ? set_prefix(start, pattern) : send_prefix(start, bytes, pattern);
    detail::repeat_prefix(prefix, bytes, [&](std::size_t at, std::size_t count) {
      Api::copy(start + at, start, count, this->queue());
    });
  }

  /// The runtime's own copy between host and device, to completion. It follows the work on the
  /// policy's stream, unless `idle` says that none of it touches the range.
  void copy_and_wait(void* to, const void* from, std::size_t bytes, bool idle) const {
    const auto queue = idle ? this->private_queue() : this->queue();
    this->refuse_capture(queue);
    if (!idle) this->order();
    const auto inside = this->enter();
    Api::copy(to, from, bytes, queue);
    Api::synchronize(queue);
  }

  /// `copy_and_wait` by the fastest route, for a host range that may be pageable.
  void upload(std::byte* device, std::span<const std::byte> from, bool idle) {
    if (!try_staging(from, device, idle)) copy_and_wait(device, from.data(), from.size(), idle);
  }

  /// The other direction of `upload`.
  void download(std::span<std::byte> into, const std::byte* device, bool idle) {
    if (!try_staging(into, device, idle)) copy_and_wait(into.data(), device, into.size(), idle);
  }

  /// `download`, which passes a small copy into pageable memory through a staging buffer.
  void download_or_bounce(std::span<std::byte> into, const std::byte* device, bool idle) {
    if (into.size() > options_.bounce_up_to) return download(into, device, idle);
    // Asking what kind of memory it is costs more than copying a page once more.
    if (into.size() > 4096 && kind_of(into) == memory_kind::pinned) {
      return copy_and_wait(into.data(), device, into.size(), idle);
    }
    if (try_staging(into, device, idle)) return;
    staging_buffers().bounce(into, [&](std::byte* buffer, std::size_t at, std::size_t bytes) {
      copy_and_wait(buffer, device + at, bytes, idle);
    });
  }

  /// Copies through the engine if that is faster than the runtime's own copy, or the only way, and
  /// returns whether it did. It uploads if `host` is const.
  template <class Byte>
  bool try_staging(std::span<Byte> host, const std::byte* device, bool idle) {
    if (!stager().worth_staging(host) && kind_of(host) != memory_kind::mixed) return false;
    stager().stage(host, const_cast<std::byte*>(device), idle ? fence{} : this->record());
    return true;
  }

  /// For a driver whose memory is the host's own, so that staging would copy everything twice.
  void never_stage() {
    options_.staging.route = staging_route::mapped;
    engine_ = make_engine();
  }

  /// The engine's store of staging buffers.
  [[nodiscard]] auto& staging_buffers() const noexcept { return stager().store(); }

 private:
  [[nodiscard]] auto& stager() const noexcept { return detail::internals::of(engine_); }

  [[nodiscard]] engine_type make_engine() const {
    engine_type made{{this->place(), this->shared_queue()}, options_.staging};
    detail::internals::of(made).store().limit_idle(options_.window_cache);
    return made;
  }

  /// Writes the pattern once, byte by byte: a graph would read a staging buffer at every launch.
  std::size_t set_prefix(std::byte* start, std::span<const std::byte> pattern) const {
    for (std::size_t i = 0; i < pattern.size(); ++i)
      Api::set(start + i, pattern[i], 1, this->queue());
    return pattern.size();
  }

  /// Sends the first repeats of a pattern, and returns how many bytes that is.
  std::size_t send_prefix(std::byte* start, std::size_t bytes, std::span<const std::byte> pattern) {
    constexpr std::size_t wanted = 4096;
    const std::size_t most =
        pattern.size() < wanted ? wanted - wanted % pattern.size() : pattern.size();
    const std::size_t size = std::min(bytes, most);
    std::byte* const buffer = staging_buffers().take(size);
    try {
      detail::repeat_pattern({buffer, size}, pattern);
      enqueue_copy(start, buffer, size);
      staging_buffers().put(buffer, this->record(), false);
    } catch (...) {
      // The copy may be queued, with no fence to say so.
      detail::insist_on([&] { this->finish(); });
      staging_buffers().put(buffer);
      throw;
    }
    return size;
  }

  stream_options options_;
  engine_type engine_;
};

}  // namespace seam
