#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include <seam/shape/coordinates.hpp>
#include <seam/shape/detail/stride_list.hpp>
#include <seam/shape/size.hpp>

namespace seam {
namespace detail {

/// The strides of a row-major array whose rows lie `pitch` bytes apart.
template <std::size_t Rank>
constexpr coordinates<Rank> pitched_strides(const coordinates<Rank>& extents, std::size_t element,
                                            std::size_t pitch) noexcept {
  coordinates<Rank> strides;
  strides[Rank - 1] = element;
  for (std::size_t d = Rank - 1; d-- > 0; pitch *= extents[d]) strides[d] = pitch;
  return strides;
}

}  // namespace detail

/// An array in the style of `mdspan`, which is row-major unless `with_strides` says otherwise. Its
/// strides count bytes, because the pitch of an image need not be a whole number of pixels.
template <class T, std::size_t Rank>
class strided_view {
  using byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  // Every aligned stride is a multiple of this.
  static constexpr std::size_t step_unit = alignof(T) == sizeof(T) ? sizeof(T) : 1;

 public:
  using element_type = T;  ///< `const` if the view only reads.

  /// An empty view.
  constexpr strided_view() noexcept = default;

  /// A dense array.
  /// @throws std::invalid_argument if `elements` is too short for `extents`.
  constexpr strided_view(std::span<T> elements, const coordinates<Rank>& extents)
      : strided_view{elements.data(), extents,
                     detail::checked_product(extents[Rank - 1], sizeof(T))} {
    if (elements.size() < size()) {
      throw std::invalid_argument{"the array has " + std::to_string(elements.size()) +
                                  " elements but its extents need " + std::to_string(size()) +
                                  "; pass the whole array, or smaller extents"};
    }
  }

  /// Refused: the view would outlive a temporary container. Give that a name.
  template <class Container>
    requires(!std::is_lvalue_reference_v<Container> &&
             !std::ranges::enable_borrowed_range<std::remove_cv_t<Container>> &&
             requires(Container& owner) { owner.data(); })
  strided_view(Container&& temporary, const coordinates<Rank>& extents) = delete;

  /// An array whose rows start `pitch_bytes` apart.
  /// @throws std::invalid_argument if rows would overlap or be misaligned, or on overflow.
  constexpr strided_view(T* data, const coordinates<Rank>& extents, size_arg pitch_bytes)
      : strided_view{data, extents, detail::pitched_strides(extents, sizeof(T), pitch_bytes),
                     std::true_type{}} {
    check_pitch(extents_, strides_);
  }

  /// An array with any strides: padded, transposed, reversed or, if `T` is const, repeating. `data`
  /// is the element whose indices are all 0. The strides are a braced list of integers of any
  /// types, `coordinates`, or a `std::array` of integers.
  ///
  /// | Of `float`s at `p` | `data` | `extents` | Strides in bytes |
  /// |---|---|---|---|
  /// | the transpose of `h` rows of `w` | `p` | `{w, h}` | `{4, 4 * w}` |
  /// | an image of `c` channels, as planes | `p` | `{c, h, w}` | `{4, 4 * c * w, 4 * c}` |
  /// | every other one | `p` | `{n / 2}` | `{8}` |
  /// | in reverse | `p + n - 1` | `{n}` | `{-4}` |
  /// | one row, `h` times | `p` | `{h, w}` | `{0, 4}` |
  ///
  /// Unless `T` is const, each stride must step over all that the axes with shorter strides span.
  ///
  /// Copies and tiles see the elements in the row-major order of `extents`. A view that is not
  /// row-major is always staged, even from pinned memory. For order and overlap, it and each of its
  /// tiles count as all the bytes from its lowest element to its highest. So two channels of one
  /// image cannot be the two ends of a copy.
  /// @throws std::invalid_argument if elements would be misaligned, if they could overlap and are
  /// not const, or on overflow.
  [[nodiscard]] static constexpr strided_view with_strides(
      T* data, const coordinates<Rank>& extents, const detail::stride_list<Rank>& byte_strides) {
    const strided_view view{data, extents, byte_strides.values, std::true_type{}};
    view.check_strides();
    return view;
  }

  /// A view that reads, from one that writes.
  template <class U>
    requires std::is_same_v<T, const U>
  constexpr strided_view(const strided_view<U, Rank>& other) noexcept
      : strided_view{other.data_handle(), other.extents(), other.byte_strides(), std::true_type{}} {
  }

  /// The number of dimensions.
  [[nodiscard]] static constexpr std::size_t rank() noexcept { return Rank; }
  /// The element whose indices are all 0.
  [[nodiscard]] constexpr T* data_handle() const noexcept { return data_; }
  /// The size of every dimension.
  [[nodiscard]] constexpr coordinates<Rank> extents() const noexcept { return extents_; }
  /// The size of one dimension.
  [[nodiscard]] constexpr std::size_t extent(std::size_t d) const noexcept { return extents_[d]; }
  /// The bytes from one element to the next in one dimension.
  [[nodiscard]] constexpr std::ptrdiff_t byte_stride(std::size_t d) const noexcept {
    return static_cast<std::ptrdiff_t>(strides_[d]);
  }
  /// The same for every dimension, cast to `std::size_t`. `with_strides` casts them back.
  [[nodiscard]] constexpr coordinates<Rank> byte_strides() const noexcept { return strides_; }
  /// The number of elements.
  [[nodiscard]] constexpr std::size_t size() const { return detail::volume(extents_); }

  /// The bytes from the start of the lowest element in memory to the end of the highest.
  [[nodiscard]] constexpr std::size_t footprint() const {
    if (size() == 0) return 0;
    std::size_t bytes = sizeof(T);
    for (std::size_t d = 0; d < Rank; ++d) {
      bytes = detail::checked_sum(
          bytes, detail::checked_product(extents_[d] - 1, detail::magnitude(strides_[d])));
    }
    return bytes;
  }

  /// The element at `position`, unchecked.
  T& operator[](const coordinates<Rank>& position) const noexcept {
    std::size_t offset = 0;
    for (std::size_t d = 0; d + 1 < Rank; ++d) offset += position[d] * strides_[d];
    byte* const row = reinterpret_cast<byte*>(data_) + static_cast<std::ptrdiff_t>(offset);
    const auto along = static_cast<std::ptrdiff_t>(position[Rank - 1]);
    using unit = std::conditional_t<step_unit == sizeof(T), T, byte>;
    return *reinterpret_cast<T*>(reinterpret_cast<unit*>(row) + along * step_);
  }

  /// The element at one index per dimension, unchecked.
  template <detail::integer... I>
    requires(sizeof...(I) == Rank)
  T& operator()(I... indices) const noexcept {
    return (*this)[{static_cast<std::size_t>(indices)...}];
  }

  /// The part that starts at `origin`.
  /// @throws std::out_of_range if it reaches beyond this view.
  [[nodiscard]] strided_view subview(const coordinates<Rank>& origin,
                                     const coordinates<Rank>& extents) const {
    for (std::size_t d = 0; d < Rank; ++d) detail::check_range(origin[d], extents[d], extents_[d]);
    T* first = detail::volume(extents) == 0 ? data_ : &(*this)[origin];
    return {first, extents, strides_, std::true_type{}};
  }

 private:
  constexpr strided_view(T* data, const coordinates<Rank>& extents,
                         const coordinates<Rank>& strides, std::true_type /*unchecked*/) noexcept
      : data_{data},
        extents_{extents},
        strides_{strides},
        step_{byte_stride(Rank - 1) / std::ptrdiff_t{step_unit}} {}

  // This takes copies, so that a compiler still knows the strides after a call that it did not
  // inline.
  static constexpr void check_pitch(coordinates<Rank> extents, coordinates<Rank> strides) {
    bool valid = true;
    for (std::size_t d = Rank; d-- > 0;) {
      const std::size_t spanned = detail::checked_product(extents[d], strides[d]);
      if (d > 0) valid = valid && strides[d - 1] >= spanned && strides[d - 1] % alignof(T) == 0;
    }
    if (!valid)
      refuse(extents, strides,
             "a pitch counts bytes, and must cover a whole row and keep the elements aligned");
  }

  constexpr void check_strides() const {
    if (detail::checked_product(size(), sizeof(T)) == 0) return;
    (void)footprint();  // It throws on overflow.
    for (std::size_t d = 0; d < Rank; ++d) {
      if (extents_[d] == 1 || strides_[d] % alignof(T) == 0) continue;
      refuse(extents_, strides_, "a stride counts bytes, and must keep the elements aligned");
    }
    if (!std::is_const_v<T> && detail::may_overlap(extents_, strides_, sizeof(T))) {
      refuse(extents_, strides_,
             "elements could overlap, which only const ones may, and a stride counts bytes");
    }
  }

  [[noreturn]] static void refuse(const coordinates<Rank>& extents,
                                  const coordinates<Rank>& strides, const char* advice) {
    throw std::invalid_argument{"strided_view's strides of " + detail::strides_text(strides) +
                                " bytes do not suit extents of " + detail::to_string(extents) +
                                " and elements of " + std::to_string(sizeof(T)) + " bytes; " +
                                advice};
  }

  T* data_ = nullptr;
  coordinates<Rank> extents_;
  coordinates<Rank> strides_;  // A negative one wraps round, and so do the sums of offsets.
  // The last stride again, in `step_unit`s. Compilers vectorise a loop for the case that it is 1.
  std::ptrdiff_t step_ = 0;
};

static_assert(std::is_trivially_copyable_v<strided_view<float, 2>>);

}  // namespace seam
