#pragma once

#include <cstddef>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/loan.hpp>
#include <seam/memory/detail/owning_view.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/memory/device_view.hpp>

namespace seam {

/// A loan: the device's hold on a range. It covers the work enqueued on the policy's queue before
/// it ends. Ending the loan of a vector waits for that work; ending the loan of a buffer does not.
template <class T, backend B>
class device_span {
  using driver_type = detail::driver_of<B>;
  using queue_type = typename driver_traits<driver_type>::queue_type;

 public:
  using element_type = T;                  ///< `const` under `read_only`.
  using value_type = std::remove_cv_t<T>;  ///< The element without `const`.
  using backend_type = B;                  ///< The policy.

  /// Holds nothing.
  device_span() = default;

  /// Takes over the loan; `other` is left empty.
  device_span(device_span&& other) noexcept
      : loan_{std::move(other.loan_)},
        region_{std::exchange(other.region_, {})},
        whole_{other.whole_} {}

  /// Ends this loan as the destructor does, and takes over the other.
  device_span& operator=(device_span&& other) noexcept {
    loan_ = std::move(other.loan_);
    region_ = std::exchange(other.region_, {});
    whole_ = other.whole_;
    return *this;
  }

  /// Ends the loan. A buffer's next use throws a failure; a vector's goes to the error handler.
  ~device_span() = default;

  /// Ends the loan early, and leaves this span empty.
  /// @throws error if the driver or the work failed; the loan then still stands.
  void give_back() {
    loan_.end();
    region_ = {};
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return region_.bytes / sizeof(T); }
  /// The number of bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return region_.bytes; }
  /// Whether there are no elements.
  [[nodiscard]] bool empty() const noexcept { return region_.bytes == 0; }

  /// The first element's address on the device; null if there is none. Like any pointer, it keeps
  /// nothing alive.
  [[nodiscard]] T* data() const noexcept
    requires pointer_backend<B>
  {
    return empty() ? nullptr : reinterpret_cast<T*>(native() + region_.offset);
  }

  /// The elements, as a kernel takes them.
  [[nodiscard]] device_view<T> view() const& noexcept
    requires pointer_backend<B>
  {
    return {data(), size()};
  }

  /// The view of a temporary loan takes that loan over.
  [[nodiscard]] detail::owning_view<device_view<T>, device_span> view() && noexcept
    requires pointer_backend<B>
  {
    return {view(), std::move(*this)};
  }

  /// The API's handle of the whole allocation; a null one if there are no elements.
  [[nodiscard]] auto buffer() const
    requires(!pointer_backend<B>)
  {
    using handle = std::remove_cvref_t<decltype(native())>;
    return empty() ? handle{} : handle{native()};
  }

  /// Where the loan starts in `buffer()`, in elements.
  /// @throws std::invalid_argument if that is not a whole number of them.
  [[nodiscard]] std::size_t offset() const
    requires(!pointer_backend<B>)
  {
    if (region_.offset % sizeof(T) != 0) {
      throw std::invalid_argument{
          "this loan starts part of an element into its allocation; lend it as bytes"};
    }
    return region_.offset / sizeof(T);
  }

  /// A part of the loan, for `copy` and `fill`.
  /// @throws std::out_of_range
  [[nodiscard]] device_slice<T, B> slice(size_arg first, size_arg count) const& {
    return detail::internals::make<device_slice<T, B>>(region_.template part<T>(first, count));
  }
  /// Refused: the part would outlive the loan. Give the loan a name.
  void slice(size_arg, size_arg) const&& = delete;

  /// A box of the array that the loan holds.
  /// @throws std::invalid_argument if that array has another size; std::out_of_range
  template <std::size_t Rank>
  [[nodiscard]] box_slice<T, B> slice(const box<Rank>& shape) const& {
    return slice(0, size()).slice(shape);
  }

  /// Refused: the box would outlive the loan.
  template <std::size_t Rank>
  void slice(const box<Rank>&) const&& = delete;

  /// Extends the loan to another queue or stream of the same device. What is enqueued there from
  /// now on sees the data, and the loan covers it. A stream must outlive the loan.
  /// @throws std::invalid_argument if `queue` is of another device or context, or the per-thread
  /// stream.
  /// @throws error if the driver fails.
  void also_on(const queue_type& queue)
    requires detail::extends_loans<driver_type>
  {
    constexpr auto mode = std::is_const_v<T> ? access_mode::read_only : access_mode::read_write;
    if (!empty()) loan_.also_on(*region_.target, region_.change(mode, {}), queue);
  }

  /// Puts the policy's queue behind an event, so that the loan covers that work too.
  /// @throws error if the driver fails.
  template <class Event>
    requires requires(driver_type& d, const Event& event) { d.join(event); }
  void depend_on(const Event& event) {
    if (!empty()) region_.target->owner.driver.join(event);
  }

 private:
  friend detail::internals;
  using region = detail::region<driver_type>;

  struct parts : region {
    const detail::loan<driver_type>& loan;
    bool whole;  // Kernels are given all of the allocation.
  };

  device_span(detail::guard&& claim, const region& part, bool whole) noexcept
      : device_span{detail::loan<driver_type>{std::move(claim)}, part, whole} {}

  device_span(detail::loan<driver_type>&& held, const region& part, bool whole) noexcept
      : loan_{std::move(held)}, region_{part}, whole_{whole} {
    region_.lent = true;
  }

  [[nodiscard]] parts internal() const noexcept { return {region_, loan_, whole_}; }

  [[nodiscard]] detail::guard& claim() noexcept { return loan_.claim(); }

  [[nodiscard]] decltype(auto) native() const noexcept {
    return region_.target->owner.driver.device(region_.target->memory);
  }

  detail::loan<driver_type> loan_;
  region region_;
  bool whole_ = false;
};

}  // namespace seam
