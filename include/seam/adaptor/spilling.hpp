#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/adaptor/detail/spilling_driver.hpp>
#include <seam/adaptor/spilling_options.hpp>
#include <seam/memory/basic_policy.hpp>

namespace seam {

/// A policy whose buffers may add up to more than the device holds. A loan brings its buffer in,
/// and buffers that no guard holds make room. So a buffer's device address may change between
/// loans.
///
/// A loan that cannot fit beside those that are held throws `out_of_memory`, and changes nothing.
template <backend B>
class spilling : public basic_policy<detail::spilling_driver<B>> {
 public:
  /// Takes its device memory from `adapted`.
  /// @throws std::invalid_argument if the budget is 0; error, std::bad_alloc
  explicit spilling(const B& adapted, const spilling_options& options = {})
      : spilling::basic_policy{std::in_place, adapted, options} {}

  /// The policy under this one.
  [[nodiscard]] const B& upstream() const noexcept { return this->driver().upstream(); }

  /// Waits for the queue, writes back what has changed, and gives the upstream the memory of every
  /// buffer that nothing holds. Later loans bring the contents in again. A `pool` under this policy
  /// keeps that memory until its `trim()`, and needs a `limit` of its own.
  /// @throws out_of_memory, error; no contents are lost.
  void evict_all() const { this->driver().store().free_all_frames(); }

  /// What is resident now, and what has moved so far.
  [[nodiscard]] spilling_stats stats() const {
    auto& store = this->driver().store();
    const std::lock_guard lock{store.mutex};
    spilling_stats now = store.totals;
    now.host_bytes = store.host_use.bytes;
    now.pinned_bytes = store.host_use.pinned_bytes;
    now.mapped_bytes = store.host_use.mapped_bytes;
    return now;
  }
};

/// Starts to bring a spilled buffer in, as its next loan would. Returns false, and does nothing, if
/// the buffers that are held leave no room, or a copy of it is pending or has failed. A buffer of
/// any other policy is on the device already.
/// @throws unsupported during a capture; error
template <class T, backend B>
bool prefetch(const buffer<T, B>& wanted) {
  bool has_room = true;
  if (auto* const target = detail::internals::of(wanted).target) {
    detail::if_movable(*target, [&](auto& moving) { has_room = moving.prefetch(); });
  }
  return has_room;
}

namespace detail {

/// A file, or host memory that the buffer will not outlive by being made from a temporary.
template <class S>
concept backing = file_source<std::remove_cvref_t<S>> ||
                  (host_range<S> && (std::is_lvalue_reference_v<S> ||
                                     std::ranges::enable_borrowed_range<std::remove_cvref_t<S>>));

/// The type of `backed_by`.
struct backed_by_t {
  /// Explicit, so that `{}` is never taken for it.
  explicit backed_by_t() = default;

  /// Gives a new buffer its contents.
  template <class T, backend B, backing Source>
    requires std::is_same_v<const operand_element_t<Source>, const T>
  static void initialise(buffer<T, B>& made, Source&& source, source_site where) {
    bool is_backed = made.empty();
    const auto back = [&](auto& moving) {
      // An adaptor in between may have made the allocation longer than the source.
      if (moving.request.bytes != made.size_bytes()) return;
      if constexpr (host_range<Source>) {
        moving.back_with(std::as_bytes(as_span(source)));
      } else {
        moving.back_with(source.as_bytes());
      }
      is_backed = true;
    };
    if (!is_backed) if_movable(*internals::of(made).target, back);
    if (!is_backed) seam::copy(source, made, where);
  }
};

}  // namespace detail

/// Chooses the constructor of `buffer` whose contents start as those of a file or of a host range.
///
/// Under `spilling` the source is read whenever the buffer is brought in, and the buffer has no
/// host memory of its own until it is written. The source is never changed. A range must outlive
/// the buffer and its guards, a file must not be closed, and neither may change meanwhile.
///
/// Any other policy copies the source at once. So does `spilling` under an adaptor that lengthens
/// the allocation, such as `checked` or `pool`.
inline constexpr detail::backed_by_t backed_by{};

}  // namespace seam
