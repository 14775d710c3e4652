#pragma once

#include <cstddef>
#include <exception>
#include <span>
#include <utility>

#include <seam/memory/detail/internals.hpp>
#include <seam/memory/detail/intrusive_list.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/trace.hpp>
#include <seam/shape/detail/box_layout.hpp>
#include <seam/shape/strided_box.hpp>
#include <seam/transfer/detail/edge_reader.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam {

class transfer_queue;

namespace detail {

/// Where the image of a plain copy lies on the device, if not in one run from its address.
struct device_runs {
  const box_shape* shape = nullptr;
  std::size_t first = 0;     // The image starts at this packed byte of the shape.
  bool copies_boxes = true;  // One command can move several rows.
  copy_means means = copy_means::dma;
};

}  // namespace detail

/// The copy of one tile, as an engine sees it. The pad owns and reuses it: it is the engine's from
/// `submit` until `complete`.
///
/// The *image* is the tile as it lies in its slot. A pull fills all of it but the padding, and a
/// push reads only its interior.
class transfer {
 public:
  transfer(const transfer&) = delete;
  transfer& operator=(const transfer&) = delete;

  /// Whether it goes from the array to the slot.
  [[nodiscard]] bool is_pull() const noexcept { return is_pull_; }
  /// The size of the image. Never 0.
  [[nodiscard]] std::size_t bytes() const noexcept {
    return runs_ != nullptr ? runs_->bytes() : layout_.slot_bytes();
  }
  /// The whole array if it lies in host memory, and otherwise nothing. A pull must not write it.
  [[nodiscard]] std::span<std::byte> array() const noexcept {
    return {array_.host, array_.host != nullptr ? array_.bytes : 0};
  }

  /// Whether `gather` and `scatter` may run on threads that poll the device, or in its callbacks.
  /// That holds for host memory and for files.
  [[nodiscard]] bool stageable() const noexcept {
    return array_.host != nullptr || array_.stageable;
  }

  /// Whether the array is a buffer that the slot's device reaches. `run` then only enqueues a copy.
  /// So call `run` within `submit` in that case.
  [[nodiscard]] bool stays_on_device() const noexcept { return stays_on_device_; }

  /// Does the copy on this thread, on any policy: maps the slot, gathers or scatters, and unmaps.
  /// @throws whatever the policy or the source throws.
  void run() {
    const detail::trace_range range{"copy tile", bytes()};
    steps_->run(*this);
  }

  /// Hands the transfer back, with the reason if it failed. This may call the engine's `submit`,
  /// so hold none of the engine's locks.
  void complete(std::exception_ptr failure = nullptr) noexcept {
    if (failure && !is_pull_) array_.note_failure(false);
    steps_->complete(*this, std::move(failure));
  }

  /// `run`, then `complete` with what it threw.
  void run_and_complete() noexcept {
    complete(detail::failure_of([this] { run(); }));
  }

  /// Calls `visit(const strided_box&)` for boxes that cover the copy exactly once. A tile of rank 1
  /// or 2 whose halo stays inside the array is one box. A box that is marked `constant` has no
  /// source, so `gather` it.
  template <class Visit>
  void for_each_box(Visit&& visit) const {
    runs_ != nullptr ? runs_->for_each_box(0, bytes(), visit) : layout_.for_each_box(visit);
  }

  /// For a pull: writes the image's bytes from `offset` on into `part`, through `copy(std::byte*
  /// to, const std::byte* from, std::size_t bytes)`. Threads may gather at once. A source that is
  /// not memory is not asked again for elements that `part` has already. It applies the halo's
  /// rule, and may read back what it has written to `part`.
  /// @throws whatever `copy` or the source throws.
  template <class Copy = detail::plain_copy>
  void gather(std::size_t offset, std::span<std::byte> part, Copy copy = {}) const {
    // Reading memory twice costs less than reading `part` back, which `copy` may keep uncached.
    if (array_.host == nullptr && runs_ == nullptr && layout_.overhangs()) {
      return detail::edge_reader{layout_, array_, constant_, offset, part}.read();
    }
    for_each_box_in(offset, part.size(), [&](const strided_box& box) {
      std::byte* first = part.data() + (box.slot_offset - offset);
      box.constant ? detail::fill_box(box, first, {constant_, layout_.element_bytes()})
                   : array_.read_box(box, first, copy);
    });
  }

  /// For a push: given the image's bytes from `offset` on, writes those of the interior to the
  /// array. Threads may scatter disjoint parts at once. If the array is a `converted_view`, `part`
  /// must consist of whole elements.
  /// @throws whatever `copy` or the source throws.
  template <class Copy = detail::plain_copy>
  void scatter(std::size_t offset, std::span<const std::byte> part, Copy copy = {}) const {
    for_each_box_in(offset, part.size(), [&](const strided_box& box) {
      array_.write_box(box, part.data() + (box.slot_offset - offset), copy);
    });
  }

  /// The engine's own. The pad makes it null before `submit`, and never reads it.
  void* engine_data = nullptr;

 protected:
  /// @cond INTERNAL
  struct steps {
    void (*run)(transfer&);
    void (*complete)(transfer&, std::exception_ptr&&) noexcept;
  };

  explicit transfer(const steps& table) noexcept : steps_{&table} {}
  ~transfer() = default;

  const steps* steps_;
  detail::box_layout layout_;
  const detail::box_shape* runs_ = nullptr;  // A plain copy has this in place of a tile's layout.
  detail::device_runs device_runs_;
  detail::host_side array_;
  const std::byte* constant_ = nullptr;
  bool is_pull_ = true;
  bool stays_on_device_ = false;
  /// @endcond

 private:
  friend transfer_queue;
  friend detail::internals;

  struct parts {
    const detail::host_side& array;
    const detail::box_shape* runs;
    const detail::device_runs& on_device;
  };

  [[nodiscard]] parts internal() const noexcept { return {array_, runs_, device_runs_}; }

  template <class Visit>
  void for_each_box_in(std::size_t offset, std::size_t count, Visit visit) const {
    if (runs_ != nullptr) return runs_->for_each_box(offset, count, visit);
    for_each_box([&](const strided_box& box) { detail::clip(box, offset, offset + count, visit); });
  }

  detail::list_links<transfer> links_;
};

namespace detail {

/// The blocks of the array that a plain copy uses, if those are a list.
inline const block_list* blocks_of(const transfer& copy) noexcept {
  const box_shape* const runs = internals::of(copy).runs;
  return runs != nullptr ? runs->blocks() : nullptr;
}

}  // namespace detail

}  // namespace seam
