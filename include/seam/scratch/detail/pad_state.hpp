#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

#include <seam/scratch/detail/slot_storage.hpp>
#include <seam/scratch/detail/slot_transfer.hpp>
#include <seam/scratch/detail/tile_cache.hpp>
#include <seam/scratch/tiled_array.hpp>

namespace seam::detail {

/// What a pad and its handles share.
template <class T, std::size_t Rank, backend B>
class pad_state : public tile_cache {
 public:
  using storage = slot_storage<std::remove_const_t<T>, B>;
  using job_type = slot_transfer<std::remove_const_t<T>, B>;

  tiled_array<T, Rank> source;
  storage slot_memory;

  void fetch_blank(tile_job& entry) {
    fetch(entry,
          [&](tile_job& job) { job_type::of(job).set_pull(source.tiles()[job.index], source); });
  }

  /// Fetches `count` elements of an entry's tile from `offset`, on this thread.
  void fetch_part(const tile_job& entry, std::size_t offset, std::size_t count) {
    job_type copy{*this, slot_memory};
    copy.set_pull(source.tiles()[entry.index], source);
    const auto [memory, start] = slot_memory[entry.slot];
    auto mapped = memory.map(overwrite, start + offset, count, source_site{});
    copy.gather(offset * sizeof(T), std::as_writable_bytes(std::span{mapped.data(), count}));
    mapped.unmap();
  }

 protected:
  pad_state(const tiled_array<T, Rank>& array, storage&& memory)
      : tile_cache{neighbourhood{array.tiles()}, memory.count()},
        source{array},
        slot_memory{std::move(memory)} {}

 private:
  std::unique_ptr<tile_job> make_job() final {
    return std::make_unique<job_type>(*this, slot_memory);
  }
  void close_slot(tile_job& job) noexcept final { job_type::of(job).close_slot(); }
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
