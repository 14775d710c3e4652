#pragma once

#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/memory/access.hpp>
#include <seam/memory/detail/block_handle.hpp>
#include <seam/memory/detail/copy_claim.hpp>
#include <seam/memory/detail/map_claim.hpp>
#include <seam/memory/detail/other_data.hpp>
#include <seam/memory/device_slice.hpp>
#include <seam/memory/host_range.hpp>
#include <seam/memory/mapped_span.hpp>
#include <seam/memory/pending_map.hpp>

namespace seam {

namespace detail {

/// The type of `from_range`.
struct from_range_t {
  /// Explicit, so that `{}` is never taken for it.
  explicit from_range_t() = default;
};

}  // namespace detail

/// Chooses the constructor of `buffer` that copies a host range.
inline constexpr detail::from_range_t from_range{};

/// An array that belongs to the device at rest. The host reaches it through `map`, and kernels
/// through `lend`. Guards may be taken from several threads at once.
///
/// Every map throws `coherence_error` if a guard that conflicts with it is held,
/// `std::out_of_range` for a range beyond the end, and `error` if the driver or earlier work fails.
template <class T, backend B>
class buffer {
  static_assert(std::is_trivially_copyable_v<T>,
                "seam: elements move between host and device as bytes, so they must be trivially "
                "copyable");
  static_assert(!std::is_const_v<T>, "seam: use a const buffer, not a buffer of const elements");

 public:
  using value_type = T;    ///< The element.
  using element_type = T;  ///< The element.
  using backend_type = B;  ///< The policy.

  /// No elements.
  explicit buffer(const B& from) noexcept : handle_{from} {}

  /// `count` elements, not initialised.
  /// @throws std::bad_array_new_length, out_of_memory, error
  buffer(size_arg count, const B& from, source_site where = source_site::here())
      : handle_{from, {detail::bytes_of<T>(count), alignof(T), side::device, where}} {}

  /// A copy of `elements`, which are free again on return.
  /// @throws out_of_memory, error
  template <host_range R>
    requires std::is_same_v<const detail::range_element_t<R>, const T>
  buffer(detail::from_range_t /*tag*/, R&& elements, const B& from,
         source_site where = source_site::here())
      : buffer{std::size(elements), from, where} {
    if (empty()) return;
    const auto bytes = std::as_bytes(detail::as_span(elements));
    const detail::announced_access reading{detail::host_bytes(bytes), access_mode::read_only};
    detail::copy_claim target{internal(), access_mode::overwrite, detail::claim_kind::host_copy,
                              where};
    target.write(0, bytes);
    target.finish();
  }

  /// A buffer that starts with the contents of `source`, as `backed_by` describes.
  /// @throws out_of_memory, error
  template <class Tag, class Source>
    requires requires(buffer& made, Source&& source) {
      Tag::initialise(made, std::forward<Source>(source), source_site{});
    }
  buffer(Tag /*tag*/, Source&& source, const B& from, source_site where = source_site::here())
      : buffer{std::size(source), from, where} {
    Tag::initialise(*this, std::forward<Source>(source), where);
  }

  /// A buffer over device memory that stays the caller's, and must outlive it and its guards.
  /// @throws std::invalid_argument, unsupported, error
  [[nodiscard]] static buffer wrap(T* device_pointer, size_arg count, const B& from,
                                   source_site where = source_site::here())
    requires pointer_backend<B> && adopting_backend<B>
  {
    return buffer{
        {from, {detail::bytes_of<T>(count), alignof(T), side::device, where}, device_pointer}};
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  /// The number of bytes.
  [[nodiscard]] std::size_t size_bytes() const noexcept { return internal().bytes; }
  /// Whether there are no elements, as after a move.
  [[nodiscard]] bool empty() const noexcept { return size_bytes() == 0; }
  /// The policy that it came from.
  [[nodiscard]] const B& policy() const noexcept { return handle_.policy(); }

  /// Gives the elements to the host, once the loans that conflict with `access` are over.
  template <access_tag A>
  [[nodiscard]] mapped_span<detail::accessed_t<T, A>> map(A access,
                                                          source_site where = source_site::here()) {
    return map(access, 0, size(), where);
  }

  /// Gives `count` elements from `offset` to the host.
  template <access_tag A>
  [[nodiscard]] mapped_span<detail::accessed_t<T, A>> map(A /*access*/, size_arg offset,
                                                          size_arg count,
                                                          source_site where = source_site::here()) {
    return *open<A>(offset, count, manner::wait, where);
  }

  /// A const buffer can only be read.
  [[nodiscard]] mapped_span<const T> map(read_only_t access,
                                         source_site where = source_site::here()) const {
    return map(access, 0, size(), where);
  }

  /// A part of a const buffer.
  [[nodiscard]] mapped_span<const T> map(read_only_t /*access*/, size_arg offset, size_arg count,
                                         source_site where = source_site::here()) const {
    return *open<read_only_t>(offset, count, manner::wait, where);
  }

  /// Like `map`, but gives nothing where that would wait for the device's work.
  template <access_tag A>
  [[nodiscard]] std::optional<mapped_span<detail::accessed_t<T, A>>> try_map(
      A access, source_site where = source_site::here()) {
    return try_map(access, 0, size(), where);
  }

  /// `try_map` for `count` elements from `offset`.
  template <access_tag A>
  [[nodiscard]] std::optional<mapped_span<detail::accessed_t<T, A>>> try_map(
      A /*access*/, size_arg offset, size_arg count, source_site where = source_site::here()) {
    return open<A>(offset, count, manner::poll, where);
  }

  /// `try_map` for a const buffer.
  [[nodiscard]] std::optional<mapped_span<const T>> try_map(
      read_only_t access, source_site where = source_site::here()) const {
    return try_map(access, 0, size(), where);
  }

  /// `try_map` for a part of a const buffer.
  [[nodiscard]] std::optional<mapped_span<const T>> try_map(
      read_only_t /*access*/, size_arg offset, size_arg count,
      source_site where = source_site::here()) const {
    return open<read_only_t>(offset, count, manner::poll, where);
  }

  /// Starts a `map`, and returns without waiting. The range counts as mapped from now on. So a loan
  /// that conflicts throws `coherence_error`. To read a result while later kernels overwrite it,
  /// use `copy_async`.
  /// @throws std::system_error if no thread can be started.
  template <access_tag A>
  [[nodiscard]] pending_map<detail::accessed_t<T, A>> map_async(
      A access, source_site where = source_site::here()) {
    return map_async(access, 0, size(), where);
  }

  /// `map_async` for `count` elements from `offset`.
  template <access_tag A>
  [[nodiscard]] pending_map<detail::accessed_t<T, A>> map_async(
      A /*access*/, size_arg offset, size_arg count, source_site where = source_site::here()) {
    return detail::internals::make<pending_map<detail::accessed_t<T, A>>>(
        internal().template part<T>(offset, count), A::mode, where);
  }

  /// `map_async` for a const buffer.
  [[nodiscard]] pending_map<const T> map_async(read_only_t access,
                                               source_site where = source_site::here()) const {
    return map_async(access, 0, size(), where);
  }

  /// `map_async` for a part of a const buffer.
  [[nodiscard]] pending_map<const T> map_async(read_only_t /*access*/, size_arg offset,
                                               size_arg count,
                                               source_site where = source_site::here()) const {
    return detail::internals::make<pending_map<const T>>(internal().template part<T>(offset, count),
                                                         access_mode::read_only, where);
  }

  /// Like `map`, but gives the device's own memory whatever the access. Reading it may be slow.
  template <access_tag A>
    requires driver_traits<detail::driver_of<B>>::maps_directly
  [[nodiscard]] mapped_span<detail::accessed_t<T, A>> map_direct(
      A access, source_site where = source_site::here()) {
    return map_direct(access, 0, size(), where);
  }

  /// `map_direct` for `count` elements from `offset`.
  template <access_tag A>
    requires driver_traits<detail::driver_of<B>>::maps_directly
  [[nodiscard]] mapped_span<detail::accessed_t<T, A>> map_direct(
      A /*access*/, size_arg offset, size_arg count, source_site where = source_site::here()) {
    return *open<A>(offset, count, manner::direct, where);
  }

  /// `map_direct` for a const buffer.
  [[nodiscard]] mapped_span<const T> map_direct(read_only_t access,
                                                source_site where = source_site::here()) const
    requires driver_traits<detail::driver_of<B>>::maps_directly
  {
    return map_direct(access, 0, size(), where);
  }

  /// `map_direct` for a part of a const buffer.
  [[nodiscard]] mapped_span<const T> map_direct(read_only_t /*access*/, size_arg offset,
                                                size_arg count,
                                                source_site where = source_site::here()) const
    requires driver_traits<detail::driver_of<B>>::maps_directly
  {
    return *open<read_only_t>(offset, count, manner::direct, where);
  }

  /// A part of the buffer, for `copy` and `fill`.
  /// @throws std::out_of_range
  [[nodiscard]] device_slice<T, B> slice(size_arg offset, size_arg count) & {
    return detail::internals::make<device_slice<T, B>>(internal().template part<T>(offset, count));
  }

  /// A part of a const buffer.
  [[nodiscard]] device_slice<const T, B> slice(size_arg offset, size_arg count) const& {
    return detail::internals::make<device_slice<const T, B>>(
        internal().template part<T>(offset, count));
  }
  /// Refused: the part would outlive the buffer.
  void slice(size_arg, size_arg) const&& = delete;

  /// A box of the array that the buffer holds, for `copy`, `copy_async` and `fill`.
  /// @throws std::invalid_argument if that array has another size; std::out_of_range
  template <std::size_t Rank>
  [[nodiscard]] box_slice<T, B> slice(const box<Rank>& shape) & {
    return slice(0, size()).slice(shape);
  }

  /// A box of a const buffer.
  template <std::size_t Rank>
  [[nodiscard]] box_slice<const T, B> slice(const box<Rank>& shape) const& {
    return slice(0, size()).slice(shape);
  }

  /// Refused: the box would outlive the buffer.
  template <std::size_t Rank>
  void slice(const box<Rank>&) const&& = delete;

 private:
  friend detail::internals;
  enum class manner : unsigned char { wait, poll, direct };

  explicit buffer(detail::block_handle<B>&& handle) noexcept : handle_{std::move(handle)} {}

  [[nodiscard]] detail::region<detail::driver_of<B>> internal() const noexcept {
    return handle_.whole();
  }

  template <access_tag A, class Element = detail::accessed_t<T, A>>
  std::optional<mapped_span<Element>> open(std::size_t offset, std::size_t count, manner how,
                                           source_site where) const {
    const auto part = internal().template part<T>(offset, count);
    if (part.target == nullptr) return mapped_span<Element>{};
    handover change = part.change(A::mode, where);
    change.direct = how == manner::direct;
    if (change.direct) detail::widen_to_granule(*part.target, change);
    auto mapped = detail::begin_map(*part.target, change, how != manner::poll);
    if (!mapped) return std::nullopt;
    detail::hide_other_data(*part.target, change, mapped->address);
    return detail::internals::make<mapped_span<Element>>(
        std::move(mapped->claim),
        std::span<Element>{reinterpret_cast<Element*>(mapped->address), count});
  }

  detail::block_handle<B> handle_;
};

namespace detail {

/// An `overwrite` map that may show another allocation's data. The caller writes every element, or
/// sees to it that nobody reads the rest.
template <class T, backend B>
mapped_span<T> map_uncleared(buffer<T, B>& of, std::size_t offset, std::size_t count,
                             source_site where = {}) {
  const auto part = internals::of(of).template part<T>(offset, count);
  if (part.target == nullptr) return {};
  mapping mapped = *begin_map(*part.target, part.change(access_mode::overwrite, where), true);
  return internals::make<mapped_span<T>>(std::move(mapped.claim),
                                         std::span{reinterpret_cast<T*>(mapped.address), count});
}

/// An `overwrite` map that holds zeros, or what a driver that `poisons` has put there.
template <class T, backend B>
mapped_span<T> map_zeroed(buffer<T, B>& of, std::size_t offset, std::size_t count,
                          source_site where) {
  mapped_span<T> mapped = map_uncleared(of, offset, count, where);
  if (!driver_traits<driver_of<B>>::poisons && count != 0) {
    std::memset(static_cast<void*>(mapped.data()), 0, mapped.size_bytes());
  }
  return mapped;
}

}  // namespace detail

/// Deduces the element from the range.
template <host_range R, backend B>
buffer(detail::from_range_t, R&&, const B&)
    -> buffer<std::remove_const_t<detail::range_element_t<R>>, B>;

}  // namespace seam
