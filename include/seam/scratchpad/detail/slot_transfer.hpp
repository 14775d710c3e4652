#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/detail/copy_claim.hpp>
#include <seam/scratchpad/detail/slot_storage.hpp>
#include <seam/scratchpad/detail/tile_cache.hpp>
#include <seam/scratchpad/tiled_array.hpp>
#include <seam/transfer/detail/device_array.hpp>
#include <seam/transfer/detail/run_fill.hpp>
#include <seam/transfer/device_transfer.hpp>

namespace seam::detail {

/// A job as both the schedule and the engine see it.
template <class T, backend B>
class slot_transfer final : public tile_job, public transfer_for<driver_of<B>> {
  using base = transfer_for<driver_of<B>>;
  using traits = driver_traits<driver_of<B>>;

 public:
  slot_transfer(tile_cache& cache, const slot_storage<T, B>& slot_memory) noexcept
      : base{table}, cache_{cache}, slots_{slot_memory} {}

  static slot_transfer& of(tile_job& job) noexcept { return static_cast<slot_transfer&>(job); }

  template <class U, std::size_t Rank>
  void set_pull(const tile_shape<Rank>& shape, const tiled_array<U, Rank>& from) noexcept {
    const auto array = internals::of(from);
    const auto& tiles = from.tiles();
    this->layout_.set_whole(shape, tiles.extents(), array.side_strides, tiles.boundary_rules());
    this->constant_ = array.constant;
    set(array.access, true);
  }

  template <std::size_t Rank>
  void set_push(const tile_shape<Rank>& shape, const tiled_array<T, Rank>& to,
                const coordinates<Rank>& origin, const array_bytes& written) noexcept {
    const auto array = internals::of(to);
    written_ = written;
    this->layout_.set_interior(shape, origin, array.side_strides);
    set(array.access, false);
  }

  void guard_ended() noexcept override {
    // A request that is held back will follow the last unmap of any slot of this buffer.
    if constexpr (!traits::synchronous) {
      auto& target = *internals::of(slots_[slot].memory).target;
      failure_of([&] {
        const block_lock lock{target.mutex};
        target.owner.line.mark(target.written_back);
      });
    }
    cache_.release_entry(*this, false, false);
  }

  void record_fences([[maybe_unused]] bool held_back) override {
    if constexpr (!traits::synchronous) {
      requester_ = std::this_thread::get_id();
      // Such a copy blocks, so the engine must not take it for one that is only enqueued.
      aside_ = held_back && std::exchange(this->stays_on_device_, false);
      if (aside_) this->array_.on_device.fence(this->array_.object);
      if (held_back) return slots_.policy().fence_loans();  // It may not have its slot yet.
      if (this->stays_on_device()) return;
      const auto part = image();
      const claim wanted{part.change(mode(), {}), side::device, cause()};
      const block_lock lock{part.target->mutex};
      part.target->owner.line.mark(
          part.target->claims.pending_work(wanted, driver_of<B>::splittable));
    }
  }

  void close_slot() noexcept { claim_.release(lent_early); }

 private:
  void set(const host_side& array, bool pull) noexcept {
    this->array_ = array;
    this->is_pull_ = pull;
    this->engine_data = nullptr;
    this->stays_on_device_ = array.on_device.api != nullptr && reaches_array();
  }

  /// The array, if it is a buffer of the slots' API.
  [[nodiscard]] auto array_end() const noexcept {
    using end_t = decltype(copy_end_of(image()));
    std::optional<end_t> end;
    const device_array& array = this->array_.on_device;
    if (array.api == &end_type<end_t>) array.describe(this->array_.object, &end.emplace());
    return end;
  }

  [[nodiscard]] bool reaches_array() const noexcept {
    bool reaches = false;
    if constexpr (traits::copies_boxes) {
      // The request has no slot yet, but all are alike. If the driver cannot say, the host can
      // copy.
      const auto any_slot = internals::of(slots_[0].memory);
      failure_of([&] {
        const auto array = array_end();
        reaches = array &&
                  root_of(any_slot).route(copy_end_of(any_slot), *array).route != copy_route::host;
      });
    }
    return reaches;
  }

  /// Enqueues the copy on the slots' queue, where later guards of both sides follow it. One that
  /// was held back may be on another thread than the user's, so it runs beside that queue instead.
  void copy_on_device() {
    std::vector<box_copy> boxes;
    bool constant = false;
    std::size_t begin = max_bytes;
    std::size_t end = 0;
    this->layout_.for_each_stack([&](const strided_box& box, const box_stack& stack) {
      constant = constant || box.constant;
      if (box.constant) return;
      add_box(boxes, copy_of(box, stack, this->is_pull()));
      begin = std::min(begin, box.array_offset);
      const std::size_t last_plane = box.array_offset + (stack.count - 1) * stack.array_pitch;
      end = std::max(end, last_plane + (box.rows - 1) * box.array_pitch + box.row_bytes);
    });
    auto part = image();
    guard held_aside;
    if (aside_) {
      held_aside = naming_the_tile([&] { return claim_aside(part, mode(), cause()); });
      part.already_claimed = true;
    } else {
      traits::check_queue(part.target->owner.driver);
    }
    if (constant) naming_the_tile([&] { fill_with_constant(part); });
    auto held = naming_the_tile([&] { return copy_claim{part, mode(), claim_kind::copy}; });
    auto enqueue = [&] {
      const auto in_slot = copy_end_of(part);
      auto in_array = *array_end();
      if constexpr (requires { in_array.aside; }) in_array.aside = aside_;
      if (!aside_) held.enqueued();
      this->is_pull() ? root_of(part).copy_boxes(in_slot, in_array, boxes)
                      : root_of(part).copy_boxes(in_array, in_slot, boxes);
    };
    const access_mode access = this->is_pull() ? access_mode::read_only : access_mode::read_write;
    this->array_.on_device.claiming(
        this->array_.object, {.offset = begin, .bytes = end - begin, .mode = access}, aside_,
        [](void* call) { (*static_cast<decltype(enqueue)*>(call))(); }, &enqueue);
    held.finish();
  }

  void fill_with_constant(const region<driver_of<B>>& part) const {
    const std::span constant{this->constant_, sizeof(T)};
    if (!aside_) return fill_bytes(part, constant, {});
    std::vector<std::byte> filled(part.bytes);
    repeat_pattern(filled, constant);
    run_copy(host_part::of(filled), device_part<driver_of<B>>{part, {part.bytes, 1}}, {});
  }

  [[nodiscard]] std::size_t elements() const noexcept { return this->bytes() / sizeof(T); }

  /// The bytes of the slot that the copy uses.
  [[nodiscard]] region<driver_of<B>> image() const {
    const auto [memory, offset] = slots_[slot];
    return internals::of(memory).template part<T>(offset, elements());
  }

  [[nodiscard]] access_mode mode() const noexcept {
    return this->is_pull() ? access_mode::overwrite : access_mode::read_only;
  }

  [[nodiscard]] claim_kind cause() const noexcept {
    return this->is_pull() ? claim_kind::pull : claim_kind::push;
  }

  /// Returns `take()`, a claim on the slot, and names the tile if that is refused.
  template <class Take>
  auto naming_the_tile(Take take) const {
    try {
      return take();
    } catch (const coherence_error& conflict) {
      throw coherence_error{(this->is_pull() ? "cannot pull tile " : "cannot push tile ") +
                            std::to_string(index) + ": " + conflict.what()};
    }
  }

  void copy_here() {
    if constexpr (traits::copies_boxes) {
      if (this->stays_on_device() || aside_) return copy_on_device();
    }
    const auto part = image();

    if constexpr (traits::transparent) {
      // A guard keeps its tile's slot, so one that is being filled has none.
      if (this->is_pull() && !slots_.borrowed()) {
        std::byte* const start =
            part.target->owner.driver.device(part.target->memory) + part.offset;
        if (std::size_t from = 0; this->array_.host != nullptr && this->layout_.is_one_run(from)) {
          std::memcpy(start, this->array_.host + from, part.bytes);
          return;
        }
        return this->gather(0, {start, part.bytes});
      }
    }
    handover change = part.change(mode(), {});
    change.aside = requester_ != std::this_thread::get_id();
    auto mapped = naming_the_tile([&] { return *begin_map(*part.target, change, true, cause()); });
    const std::span bytes{mapped.address, part.bytes};
    this->is_pull() ? this->gather(0, bytes) : this->scatter(0, bytes);
    mapped.claim.end();
  }

  static void run_mapped(transfer& erased) {
    auto& self = static_cast<slot_transfer&>(erased);
    self.runner.store(std::this_thread::get_id(), std::memory_order_release);
    ++copies_on_this_thread;
    try {
      self.copy_here();
    } catch (...) {
      --copies_on_this_thread;
      throw;
    }
    --copies_on_this_thread;
  }

  void announce_write() const noexcept {
    if (!this->is_pull()) {
      if (kind == job_kind::push_elsewhere || cache_.has_company()) after_write(written_, &cache_);
    } else if (slots_.borrowed()) {
      // The user's buffer of slots may be the source of another pad.
      const auto part = internals::of(slots_[slot].memory);
      after_write(bytes_in(*part.target, part.change(mode(), {})), &cache_);
    }
  }

  static void hand_back(transfer& erased, std::exception_ptr&& failure) noexcept {
    auto& self = static_cast<slot_transfer&>(erased);
    self.runner.store({}, std::memory_order_release);
    self.announce_write();
    self.array_.keeper.reset();  // A spare job must not keep a file open.
    self.cache_.complete(self, std::move(failure));
  }

  static decltype(std::declval<base&>().open_slot()) open(base& erased) {
    auto& self = static_cast<slot_transfer&>(erased);
    const auto part = self.image();
    self.claim_ = self.naming_the_tile([&] { return copy_claim{part, self.mode(), self.cause()}; });
    return {self.claim_.device().device(self.claim_.memory()), part.offset, self.claim_.fence()};
  }

  static constexpr typename base::device_steps table{{run_mapped, hand_back}, open};

  tile_cache& cache_;
  const slot_storage<T, B>& slots_;
  copy_claim<driver_of<B>> claim_;  // While an engine has the slot.
  array_bytes written_;             // By a push.
  std::thread::id requester_;
  bool aside_ = false;  // It stays on the device, and was held back.
};

}  // namespace seam::detail
