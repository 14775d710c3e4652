#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/io/array_box.hpp>
#include <seam/io/detail/fortran_side.hpp>
#include <seam/io/detail/joining_side.hpp>
#include <seam/io/detail/npy_elements.hpp>
#include <seam/io/detail/npy_header.hpp>
#include <seam/io/file_array.hpp>
#include <seam/io/npy_info.hpp>
#include <seam/transfer/converted_view.hpp>
#include <seam/transfer/detail/converting_side.hpp>
#include <seam/transfer/detail/operands.hpp>

namespace seam {

namespace detail {

/// `file` is a whole file.
template <class Byte>
npy_info read_npy_header(const file_array<Byte>& file) {
  const announced_access all{file.bytes_in_file(), access_mode::read_only};
  const auto start = [&](std::size_t count) {
    std::string text(count, '\0');
    if (count != 0)
      file.read({0, 0, count, 1, count, count}, reinterpret_cast<std::byte*>(text.data()));
    return text;
  };
  const std::size_t bytes =
      npy_header_bytes(start(std::min(npy_preamble_bytes, file.size())), file.size(), file.path());
  const std::string header = start(bytes);
  return parse_npy_header(header, file.size(), file.path());
}

/// Whether the file's order of elements differs from the row-major one.
inline bool is_transposed(const npy_info& info) noexcept {
  std::size_t long_axes = 0;
  for (const std::size_t extent : info.shape) {
    if (extent == 0) return false;
    if (extent > 1) ++long_axes;
  }
  return info.fortran_order && long_axes > 1;
}

template <std::size_t Rank>
concept npy_rank = Rank >= 1 && Rank <= max_rank;

}  // namespace detail

/// The array of a .npy file, as `open_npy` and `create_npy` return it: an end of copies and a
/// source of tiles, in row-major order. Like a `file_array`, it is a handle. Its copies and boxes
/// share the open file, and any thread may use them. `T` is `bool`, an integer, `_Float16`,
/// `float`, `double`, or a `std::complex` of the last two. `Rank` is at most 5. A tiling, and a box
/// of that rank, must have the array's extents.
template <class T, std::size_t Rank>
class npy_array {
  using value_type = std::remove_const_t<T>;
  using file_type = file_array<std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>>;
  static_assert(detail::npy_element<value_type>,
                "seam: a .npy holds bool, integers, _Float16, float, double or std::complex");

 public:
  using element_type = T;  ///< `const` if the file is only read.

  /// Another handle to the same array.
  npy_array(const npy_array&) = default;
  /// A move copies too, so that no handle is ever empty.
  npy_array(npy_array&& other) noexcept
      // NOLINTBEGIN(performance-move-constructor-init)
      : file_{std::move(other.file_)},
        extents_{other.extents_},
        stored_{other.stored_},
        reordered_{other.reordered_},
        joined_{other.joined_},
        side_{other.side_} {}
  // NOLINTEND(performance-move-constructor-init)
  /// Becomes another handle to the same array.
  npy_array& operator=(npy_array other) noexcept {
    file_ = std::move(other.file_);
    extents_ = other.extents_;
    stored_ = other.stored_;
    reordered_ = other.reordered_;
    joined_ = other.joined_;
    side_ = other.side_;
    return *this;
  }
  /// As that of a `file_array`: the last handle closes the file, and a created file then appears.
  ~npy_array() = default;

  /// The shape.
  [[nodiscard]] const coordinates<Rank>& extents() const noexcept { return extents_; }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return file_.size() / stored_; }
  /// The path that it was opened by.
  [[nodiscard]] const std::string& path() const noexcept { return file_.path(); }
  /// How it is read and written.
  [[nodiscard]] file_route route() const noexcept { return file_.route(); }
  /// Whether the elements are converted or reordered as they are read. If not, it is read exactly
  /// as a `file_array` is.
  [[nodiscard]] bool converts() const noexcept { return side_.transforms; }

  /// A box of the array.
  /// @throws std::invalid_argument if the box's array has another size, or the same rank and other
  /// extents; std::out_of_range
  template <std::size_t BoxRank>
  [[nodiscard]] array_box<T> slice(const box<BoxRank>& shape) const {
    detail::check_box_extents(extents_, shape);
    return detail::internals::make<array_box<T>>(
        detail::host_part{side_, detail::box_shape::of(shape, size(), sizeof(T))});
  }

  /// As `file_array::sync`.
  void sync() const
    requires(!std::is_const_v<T>)
  {
    if (joined_ != nullptr) joined_->flush();
    file_.sync();
  }

  /// As `file_array::close`: a created file appears now.
  void close() const {
    const std::exception_ptr of_rows = detail::failure_of([this] {
      if (joined_ != nullptr) joined_->flush();
    });
    if (joined_ != nullptr) joined_->close();
    const std::exception_ptr of_file = detail::failure_of([this] { file_.close(); });
    if (reordered_ != nullptr) detail::fortran_side<Rank>::forget(reordered_);
    if (of_rows || of_file) std::rethrow_exception(of_rows ? of_rows : of_file);
  }

  /// As `file_array::discard`.
  void discard() const
    requires(!std::is_const_v<T>)
  {
    file_.discard();
    if (joined_ != nullptr) joined_->close();
  }

  /// @cond INTERNAL
  static constexpr bool is_derived_end = true;

  friend std::size_t stored_element_bytes(const npy_array& array) noexcept {
    return array.reordered_ != nullptr ? 0 : array.stored_;
  }
  /// @endcond

 private:
  friend detail::internals;

  /// `file` was created, and holds the elements alone.
  npy_array(file_type file, const coordinates<Rank>& extents)
      : file_{std::move(file)},
        extents_{extents},
        side_{detail::joining_side_for<Rank>::of(detail::lasting_end_of(file_).side)} {
    joined_ = static_cast<detail::joining_side_for<Rank>*>(side_.object);
  }

  npy_array(const file_type& whole, const npy_info& info) : file_{whole} {
    const detail::npy_type type = detail::parse_npy_type(info.dtype);
    const std::optional<detail::conversion> how = conversion_for(type, info);
    for (std::size_t d = 0; d < Rank; ++d) extents_[d] = info.shape[d];
    stored_ = type.bytes;
    file_ = whole.slice(info.offset, detail::volume(extents_) * stored_);
    side_ = detail::lasting_end_of(file_).side;
    if constexpr (std::is_const_v<T>) {
      if constexpr (Rank > 1) {
        if (detail::is_transposed(info)) {
          side_ = detail::fortran_side<Rank>::of(side_, extents_, stored_);
          reordered_ = side_.object;
        }
      }
      if (how) side_ = detail::converting_side::of({side_, {size(), stored_}}, *how, nullptr);
    }
  }

  /// Nothing if the elements need none.
  [[nodiscard]] std::optional<detail::conversion> conversion_for(const detail::npy_type& type,
                                                                 const npy_info& info) const {
    constexpr detail::npy_type own = detail::npy_type_of<value_type>();
    const auto refusal = [&](const std::string& reason) {
      return error{detail::describe_npy(path(), info) + reason};
    };
    if (type.kind == 0) {
      throw refusal(
          "; only bool, integers, and floats and complex numbers of up to 64 bits a part "
          "can be read, so save it as one of those");
    }
    if (info.shape.size() != Rank) {
      throw refusal(", but rank " + std::to_string(Rank) +
                    " was asked for; ask for its own, which "
                    "inspect_npy tells, or save it with another shape");
    }
    if (!detail::holds_all_of(own, type)) {
      throw refusal(", and " + detail::npy_dtype_text(own) + " cannot hold all such values; open " +
                    "it with its own type, and use seam::converted");
    }
    if constexpr (std::is_const_v<T>) {
      if (type != own) return detail::npy_conversion<value_type>(type);
    } else if (type != own || detail::is_transposed(info)) {
      throw refusal(std::string{info.fortran_order ? " in Fortran order" : ""} +
                    ", but can be changed in place only as " + detail::npy_dtype_text(own) +
                    " in C order; open it with a const element type");
    }
    return std::nullopt;
  }

  [[nodiscard]] detail::host_part internal() const noexcept { return {side_, {size(), sizeof(T)}}; }

  file_type file_;
  coordinates<Rank> extents_;
  std::size_t stored_ = sizeof(T);  // The bytes of an element in the file.
  void* reordered_ = nullptr;       // The `fortran_side` in `side_`, if there is one.
  detail::joining_side_for<Rank>* joined_ = nullptr;  // The object of `side_`, in a created file.
  detail::host_side side_;
};

/// @cond INTERNAL
namespace detail {

template <class T, std::size_t Rank>
inline constexpr bool is_converted_view<npy_array<T, Rank>> = true;

}  // namespace detail
/// @endcond

/// The header of a .npy file, from which to choose the arguments of `open_npy`.
/// @throws error if the file cannot be read, is no .npy, or is shorter than its header says.
[[nodiscard]] inline npy_info inspect_npy(const std::string& path) {
  return detail::read_npy_header(file_array<const std::byte>{path});
}

/// Opens a .npy file of version 1, 2 or 3. With a const `T`, it may have either byte order, either
/// order of axes, and any dtype whose values `T` holds exactly. Otherwise it can be changed in
/// place, and must have `T`'s own dtype in C order.
///
/// For example, `int16` opens as `float` and `int32` as `double`, but `int64` only as itself: use
/// `converted` to round. Records, strings, dates and objects are refused.
///
/// A file in Fortran order is read in blocks, which are transposed and kept in a cache like that of
/// a `chunked_array`. Once seam has written to the file through another handle, that cache keeps
/// nothing, which is slow. After a write by anything else, open the file again.
/// @throws error, with the file's dtype and shape, if those do not fit; and as `inspect_npy` does.
/// @throws what `file_array` throws for the route.
template <class T, std::size_t Rank>
  requires detail::npy_rank<Rank>
[[nodiscard]] npy_array<T, Rank> open_npy(const std::string& path,
                                          file_route route = file_route::cached) {
  const file_array<std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>> whole{path,
                                                                                             route};
  return detail::internals::make<npy_array<T, Rank>>(whole, detail::read_npy_header(whole));
}

/// A new .npy file of zeros, in C order. It appears under its name only when it is finished, as a
/// file from `file_array::create` does. It joins the short rows of neighbouring tiles, in up to 512
/// MiB, and writes them in long runs. So the failure of such a write may come with a later push, or
/// with `close()`.
/// @throws std::invalid_argument if `options.offset` is not 0, or on overflow.
/// @throws what `file_array::create` throws.
template <class T, std::size_t Rank>
[[nodiscard]] npy_array<T, Rank> create_npy(const std::string& path,
                                            const coordinates<Rank>& extents,
                                            file_create_options options = {}) {
  static_assert(!std::is_const_v<T>, "seam: a new .npy is written, so leave out the const");
  if (options.offset != 0) {
    throw std::invalid_argument{"a .npy has its own header; leave out create_npy's offset"};
  }
  std::vector<std::size_t> shape(Rank);
  for (std::size_t d = 0; d < Rank; ++d) shape[d] = extents[d];
  const std::string header = detail::make_npy_header(detail::npy_type_of<T>(), shape);
  const std::size_t bytes = options.offset = header.size();
  auto file = file_array<std::byte>::create(
      path, detail::checked_product(detail::volume(extents), sizeof(T)), options);
  file.header().write({0, 0, bytes, 1, bytes, bytes},
                      reinterpret_cast<const std::byte*>(header.data()));
  return detail::internals::make<npy_array<T, Rank>>(std::move(file), extents);
}

/// The same for extents in braces, as in `create_npy<float>(path, {rows, columns})`.
template <class T, std::size_t Rank>
  requires detail::npy_rank<Rank>
[[nodiscard]] npy_array<T, Rank> create_npy(const std::string& path,
                                            const size_arg (&extents)[Rank],
                                            const file_create_options& options = {}) {
  coordinates<Rank> all;
  for (std::size_t d = 0; d < Rank; ++d) all[d] = extents[d];
  return create_npy<T>(path, all, options);
}

/// @cond INTERNAL
template <class T, std::size_t Rank>
  requires(!detail::npy_rank<Rank>)
npy_array<T, 1> open_npy(const std::string& path, file_route route = file_route::cached) {
  static_assert(detail::npy_rank<Rank>, "seam: rank goes up to 5, and starts at 1");
  return open_npy<T, 1>(path, route);
}

template <class T, std::size_t Rank>
  requires(!detail::npy_rank<Rank>)
npy_array<T, 1> create_npy(const std::string& path, const size_arg (&extents)[Rank],
                           const file_create_options& options = {}) {
  static_assert(detail::npy_rank<Rank>, "seam: rank goes up to 5, and starts at 1");
  return create_npy<T>(path, {extents[0]}, options);
}
/// @endcond

}  // namespace seam
