#pragma once

#include <cstddef>
#include <cstring>
#include <exception>
#include <span>
#include <utility>

#include <seam/core/detail/side_loan.hpp>
#include <seam/scratch/detail/slot_storage.hpp>
#include <seam/scratch/detail/tile_cache.hpp>
#include <seam/scratch/device_transfer.hpp>
#include <seam/scratch/tiled_array.hpp>

namespace seam::detail {

/// A job as both the schedule and the engine see it.
template <class T, backend B>
class slot_transfer final : public tile_job, public transfer_for<driver_of<B>> {
  using base = transfer_for<driver_of<B>>;

 public:
  slot_transfer(tile_cache& cache, const slot_storage<T, B>& slots) noexcept
      : base{table, open}, cache_{cache}, slots_{slots} {}

  static slot_transfer& of(tile_job& job) noexcept { return static_cast<slot_transfer&>(job); }

  template <class U, std::size_t Rank>
  void set_pull(const tile_shape<Rank>& shape, const tiled_array<U, Rank>& from) noexcept {
    const auto array = internals::of(from);
    const auto& tiles = from.tiles();
    this->layout_.set_whole(shape, tiles.extents(), array.strides, tiles.boundary_rule());
    this->constant_ = array.constant;
    set(array.access, true);
  }

  template <std::size_t Rank>
  void set_push(const tile_shape<Rank>& shape, const tiled_array<T, Rank>& to,
                const coordinates<Rank>& origin) noexcept {
    const auto array = internals::of(to);
    this->layout_.set_interior(shape, origin, array.strides);
    set(array.access, false);
  }

  void close_slot() noexcept {
    if (loan_.held()) lent_early ? loan_.release_to_queue() : loan_.release();
  }

 private:
  void set(const array_access& array, bool pull) noexcept {
    this->array_ = array;
    this->is_pull_ = pull;
    this->engine_data = nullptr;
  }

  [[nodiscard]] std::size_t elements() const noexcept { return this->bytes() / sizeof(T); }

  /// No tile can take a guard on a slot that is being filled. So where a map would change nothing
  /// in the memory, it is enough to see that no earlier guard is left.
  void pull_in_place(const region<driver_of<B>>& memory, std::size_t offset) {
    auto& target = *memory.target;
    {
      const block_lock lock{target.mutex};
      const handover change{
          .offset = offset, .bytes = this->bytes(), .mode = access_mode::overwrite};
      if (target.claims.held() != 0) (void)admit(target, {change, side::host});
    }
    std::byte* image = target.owner.driver.device(target.memory) + offset;
    if (std::size_t from = 0; this->array_.host != nullptr && this->layout_.is_one_run(from)) {
      std::memcpy(image, this->array_.host + from, this->bytes());
    } else {
      this->gather(0, {image, this->bytes()});
    }
  }

  static void run_mapped(transfer& erased) {
    auto& self = static_cast<slot_transfer&>(erased);
    const auto [memory, offset] = self.slots_[self.slot];
    if constexpr (requires { requires driver_of<B>::transparent; }) {
      if (self.is_pull()) return self.pull_in_place(internals::of(memory), offset * sizeof(T));
    }
    if (self.is_pull()) {
      auto image = memory.map(overwrite, offset, self.elements());
      self.gather(0, std::as_writable_bytes(std::span<T>{image.data(), image.size()}));
      image.unmap();
    } else {
      auto image = memory.map(read_only, offset, self.elements());
      self.scatter(0, std::as_bytes(std::span<const T>{image.data(), image.size()}));
      image.unmap();
    }
  }

  static void hand_back(transfer& erased, std::exception_ptr&& failure) noexcept {
    auto& self = static_cast<slot_transfer&>(erased);
    self.cache_.complete(self, std::move(failure));
  }

  static decltype(std::declval<base&>().open_slot()) open(base& erased) {
    auto& self = static_cast<slot_transfer&>(erased);
    const auto [memory, offset] = self.slots_[self.slot];
    self.loan_ = {internals::of(memory).template part<T>(offset, self.elements()),
                  self.is_pull() ? access_mode::overwrite : access_mode::read_only};
    return {self.loan_.device(), self.loan_.offset(), self.loan_.fence()};
  }

  static constexpr typename base::steps table{run_mapped, hand_back};

  tile_cache& cache_;
  const slot_storage<T, B>& slots_;
  side_loan<B> loan_;
};

}  // namespace seam::detail
