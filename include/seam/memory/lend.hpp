#pragma once

#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/memory/access.hpp>
#include <seam/memory/buffer.hpp>
#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/device_span.hpp>
#include <seam/memory/host_range.hpp>

namespace seam {

namespace detail {

template <class R>
  requires requires(const R& range) { range.get_allocator().policy(); }
auto policy_of(const R& container) noexcept {
  return container.get_allocator().policy();
}

template <class R>
  requires requires(const R& range) { range.policy(); }
decltype(auto) policy_of(const R& owner) noexcept {
  return owner.policy();
}

template <class R>
inline constexpr bool is_buffer = false;
template <class T, class B>
inline constexpr bool is_buffer<buffer<T, B>> = true;

[[noreturn]] inline void throw_not_allocated(std::size_t bytes) {
  throw std::invalid_argument{
      "lend was given " + std::to_string(bytes) +
      " bytes that are not in one allocation of this policy (a short string keeps them in "
      "itself); allocate them with seam::allocator, or share them with seam::shared_array"};
}

/// The bytes that `elements` occupy in memory which `from` keeps for the host.
template <driver D>
region<D> locate(domain<D>& from, std::span<const std::byte> elements) {
  if (elements.empty()) return {};
  region<D> found{from.index.find_start(elements.data()), 0, elements.size()};
  if (found.target == nullptr) {
    from.index.visit_owner(elements.data(), [&](block<D>& owner, std::size_t offset) {
      found.target = &owner;
      found.offset = offset;
    });
  }
  if (found.target == nullptr || !found.target->live || found.target->host == nullptr ||
      found.target->host + found.offset != elements.data() ||
      found.offset + found.bytes > found.target->bytes) {
    throw_not_allocated(elements.size());
  }
  return found;
}

template <class T, access_tag A>
constexpr void check_lendable() noexcept {
  static_assert(std::is_trivially_copyable_v<T>,
                "seam: only trivially copyable elements can be lent");
  static_assert(!std::is_const_v<T> || A::mode == access_mode::read_only,
                "seam: const data can only be lent read_only");
}

template <class T, backend B, access_tag A>
device_span<accessed_t<T, A>, B> lend_region(const region<driver_of<B>>& part, bool whole,
                                             source_site where) {
  check_lendable<T, A>();
  if (part.target == nullptr) return {};
  handover change = part.change(A::mode, where);
  change.whole = whole;
  return internals::make<device_span<accessed_t<T, A>, B>>(
      begin_loan(*part.target, change), part, whole || part.bytes == part.target->bytes);
}

/// What `lend` takes: a buffer, a `shared_array`, or a contiguous container on `seam::allocator`.
template <class R>
concept lendable = is_buffer<std::remove_const_t<R>> ||
                   (host_range<R> && requires(const R& range) { policy_of(range); });

}  // namespace detail

/// Gives `count` elements from `offset` to the device. Until the loan ends, the host must not touch
/// them; where the policy is not splittable, nor any others of the same allocation.
/// @throws coherence_error if a guard that conflicts with `access` is held.
/// @throws std::out_of_range, std::invalid_argument, error
template <detail::lendable R, access_tag A>
[[nodiscard]] auto lend(R& owner, A /*access*/, size_arg offset, size_arg count,
                        source_site where = source_site::here()) {
  using B = std::remove_cvref_t<decltype(detail::policy_of(owner))>;
  if constexpr (detail::is_buffer<std::remove_const_t<R>>) {
    using T = std::conditional_t<std::is_const_v<R>, const typename R::value_type,
                                 typename R::value_type>;
    return detail::lend_region<T, B, A>(
        detail::internals::of(owner).template part<T>(offset, count), false, where);
  } else {
    const auto elements = detail::as_span(owner);
    detail::check_range(offset, count, elements.size());
    auto& from = detail::internals::of(detail::policy_of(owner));
    return detail::lend_region<detail::range_element_t<R>, B, A>(
        detail::locate(from, std::as_bytes(elements.subspan(offset, count))),
        count == elements.size(), where);
  }
}

/// Gives all the elements to the device.
template <detail::lendable R, access_tag A>
[[nodiscard]] auto lend(R& owner, A access, source_site where = source_site::here()) {
  return lend(owner, access, 0, owner.size(), where);
}

/// Lends any contiguous elements that lie in one allocation of `from`: a span into a vector, raw
/// memory, the object of `allocate_shared`.
/// @throws std::invalid_argument if they do not.
/// @throws coherence_error, error
template <backend B, host_range R, access_tag A>
[[nodiscard]] auto lend(const B& from, R&& elements, A /*access*/,
                        source_site where = source_site::here()) {
  return detail::lend_region<detail::range_element_t<R>, B, A>(
      detail::locate(detail::internals::of(from), std::as_bytes(detail::as_span(elements))), false,
      where);
}

/// Refused: nobody could read the results.
template <detail::lendable R, access_tag A, class... Range>
void lend(const R&& /*temporary*/, A /*access*/, Range... /*range*/) {
  static_assert(!detail::lendable<R>, "seam: a temporary cannot be lent; give it a name");
}

/// Refused: the device cannot reach ordinary memory.
template <host_range R, access_tag A, class... Range>
  requires(!detail::lendable<R> && !requires(R& range) { range.get_allocator().resource(); })
void lend(R& /*container*/, A /*access*/, Range... /*range*/) {
  static_assert(detail::lendable<R>,
                "seam: a container must use seam::allocator to be lent; or share its memory with "
                "seam::shared_array");
}

}  // namespace seam
