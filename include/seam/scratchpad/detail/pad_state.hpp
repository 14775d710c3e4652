#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <seam/scratchpad/detail/slot_storage.hpp>
#include <seam/scratchpad/detail/slot_transfer.hpp>
#include <seam/scratchpad/detail/source_chunks.hpp>
#include <seam/scratchpad/detail/tile_cache.hpp>
#include <seam/scratchpad/tiled_array.hpp>

namespace seam::detail {

/// What a pad and its handles share.
template <class T, std::size_t Rank, backend B>
class pad_state : public tile_cache {
 public:
  using storage = slot_storage<std::remove_const_t<T>, B>;
  using job_type = slot_transfer<std::remove_const_t<T>, B>;

  tiled_array<T, Rank> source;
  storage slot_memory;

  /// Makes the pad listen to its source or not, or points it at another. No other thread may make
  /// a request meanwhile.
  void watch(const tiled_array<T, Rank>& array, bool listen) noexcept {
    stop_watching();
    source = array;
    announce_tiles(source, tiles_per_chunk(source), slot_memory.count());
    start_watching(internals::of(source).access.all_bytes(), listen);
  }

  /// Orders a pull behind the pending copies into its bytes, and the other pads' pushes.
  void before_pull(const tile_shape<Rank>& shape) {
    follow_source();
    // On a device, the pull's own claim follows those copies, and need not wait on the host.
    if (copies().any() && internals::of(source).access.on_device.api == nullptr) {
      follow_copies(bytes_pulled(shape), access_mode::read_only);
    }
    if (has_company()) wait_for_pads(bytes_pulled(shape), access_mode::read_only, this);
  }

  /// Orders a push behind the pending copies and the other pads'. Returns the bytes that it will
  /// write.
  template <class U>
  array_bytes before_push(const tile_shape<Rank>& shape, const tiled_array<U, Rank>& target,
                          const coordinates<Rank>& origin, bool elsewhere) {
    follow_source();
    const auto array = internals::of(target);
    const array_bytes bytes =
        box_bytes(array.access.all_bytes(), array.strides, origin, shape.interior());
    if (array.access.on_device.api == nullptr) follow_copies(bytes, access_mode::overwrite);
    if (elsewhere || has_company()) wait_for_pads(bytes, access_mode::overwrite, this);
    return bytes;
  }

  void fetch_blank(tile_job& entry) {
    before_pull(source.tiles()[entry.index]);
    fetch(entry,
          [&](tile_job& job) { job_type::of(job).set_pull(source.tiles()[job.index], source); });
  }

  /// Fetches `count` elements of an entry's tile from `offset`, on this thread.
  void fetch_part(const tile_job& entry, std::size_t offset, std::size_t count) {
    before_pull(source.tiles()[entry.index]);
    job_type copy{*this, slot_memory};
    copy.set_pull(source.tiles()[entry.index], source);
    const auto [memory, start] = slot_memory[entry.slot];
    auto mapped = map_uncleared(memory, start + offset, count);
    copy.gather(offset * sizeof(T), std::as_writable_bytes(std::span{mapped.data(), count}));
    mapped.unmap();
  }

 protected:
  pad_state(const tiled_array<T, Rank>& array, storage&& memory)
      : tile_cache{neighbourhood{array.tiles()}, memory.count()},
        source{array},
        slot_memory{std::move(memory)} {}

 private:
  /// Notices that the source, a buffer or a file, was assigned or swapped since the last request.
  void follow_source() noexcept {
    const host_side& access = internals::of(source).access;
    if (access.locate == nullptr) return;
    const array_bytes now = access.all_bytes();
    const std::lock_guard lock{following_};
    if (now == watched() || !watches()) return;  // A tile may outlive its pad.
    stop_watching();
    start_watching(now, listens());
    forget_all();
  }

  [[nodiscard]] array_bytes bytes_pulled(const tile_shape<Rank>& shape) const noexcept {
    return pulled_bytes(watched(), internals::of(source).strides, source.tiles(), shape);
  }

  [[nodiscard]] array_bytes bytes_of_tile(std::size_t index) const noexcept final {
    return bytes_pulled(source.tiles()[index]);
  }

  [[nodiscard]] tile_run tiles_of(const array_bytes& part) const noexcept final {
    if (source.tiles().count() == 0) return {};
    return tiles_covering(watched(), internals::of(source).strides, source.tiles(), part);
  }

  std::unique_ptr<tile_job> make_job() final {
    return std::make_unique<job_type>(*this, slot_memory);
  }
  void close_slot(tile_job& job) noexcept final { job_type::of(job).close_slot(); }

  std::mutex following_;
};

/// Keeps the engine's type out of the pad's.
template <class T, std::size_t Rank, backend B, class Engine>
class driven_pad final : public pad_state<T, Rank, B> {
  using base = pad_state<T, Rank, B>;
  using offered = transfer_for<driver_of<B>>;

 public:
  driven_pad(const tiled_array<T, Rank>& array, typename base::storage&& memory, Engine&& engine)
      : base{array, std::move(memory)}, engine_{std::move(engine)} {
    // Each slot can have its tile, a push of it and the pull that comes next.
    this->reserve(3 * this->slot_memory.count());
    this->watch(array, true);
  }

 private:
  static offered& offer(tile_job& job) noexcept { return base::job_type::of(job); }

  void engine_submit(tile_job& job) override { engine_.submit(offer(job)); }

  bool engine_withdraw([[maybe_unused]] tile_job& job) noexcept override {
    if constexpr (requires { engine_.withdraw(offer(job)); }) {
      return engine_.withdraw(offer(job));
    } else {
      return false;
    }
  }

  void engine_assist([[maybe_unused]] tile_job& job) noexcept override {
    if constexpr (requires { engine_.assist(offer(job)); }) engine_.assist(offer(job));
  }

  bool engine_order([[maybe_unused]] tile_job& job) override {
    if constexpr (requires { engine_.queue() != this->slot_memory.policy().queue(); }) {
      // An engine that was made for another queue would hold up the wrong one.
      if (engine_.queue() != this->slot_memory.policy().queue()) return false;
    }
    if constexpr (requires { engine_.order_queue_after(offer(job)); }) {
      return engine_.order_queue_after(offer(job));
    } else {
      return false;
    }
  }

  Engine engine_;
};

}  // namespace seam::detail
