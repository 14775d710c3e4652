#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <seam/memory/lend.hpp>
#include <seam/transfer/detail/array_sources.hpp>
#include <seam/transfer/detail/host_side.hpp>

// Turns whatever `copy` is given into one of the two kinds of end.
namespace seam::detail {

/// A `buffer`, a `device_span`, or a `slice` of either.
template <class R>
concept device_range = requires(const std::remove_cvref_t<R>& range) {
  typename std::remove_cvref_t<R>::element_type;
  requires backend<typename std::remove_cvref_t<R>::backend_type>;
  range.slice(0, 0);
};

template <class R>
inline constexpr bool is_box_slice = false;
template <class T, class B>
inline constexpr bool is_box_slice<box_slice<T, B>> = true;

/// A `device_range`, or a box or some blocks of one.
template <class R>
concept device_elements = device_range<R> || is_box_slice<std::remove_cvref_t<R>> ||
                          requires { requires std::remove_cvref_t<R>::is_on_device; };

/// A box of a `box_source`, such as a `file_box`, or an `array_box`.
template <class R>
concept box_of_source = box_source<typename std::remove_cvref_t<R>::source_type> ||
                        requires { requires std::remove_cvref_t<R>::is_box; };

/// A view of another end, such as `indexed` and `converted` make. It has a `size`, an
/// `element_type`, and for `internals` an `internal()` that returns the end that it stands for.
template <class R>
concept derived_end = std::remove_cvref_t<R>::is_derived_end;

template <class R>
concept copy_operand =
    device_elements<R> || host_range<R> || is_strided_view<std::remove_cvref_t<R>> ||
    box_source<std::remove_reference_t<R>> || box_of_source<R> || derived_end<R>;

template <class R>
auto operand_element() {
  if constexpr (device_range<R>) {
    // A buffer's constness is its elements'; that of a span or a slice is not.
    return std::type_identity<typename decltype(std::declval<R&>().slice(0, 0))::element_type>{};
  } else if constexpr (device_elements<R> || box_of_source<R> || derived_end<R>) {
    return std::type_identity<typename std::remove_cvref_t<R>::element_type>{};
  } else {
    return std::type_identity<source_element_t<R>>{};
  }
}

template <class R>
using operand_element_t = typename decltype(operand_element<R>())::type;

/// The allocation that holds a container's elements.
template <lendable R>
lendable_memory container_of(R& container) {
  using D = driver_of<std::remove_cvref_t<decltype(policy_of(container))>>;
  const auto& policy = policy_of(container);
  // A short string keeps its elements in itself.
  if (std::size(container) == 0 || !policy.find(std::data(container))) return {};
  const auto refuse = [](void* erased, const array_bytes& bytes, access_mode mode,
                         source_site where) {
    block<D>& target = *static_cast<block<D>*>(erased);
    const region<D> part{&target,
                         static_cast<std::size_t>(bytes.begin - address_of(target.host)),
                         static_cast<std::size_t>(bytes.end - bytes.begin),
                         false,
                         false,
                         bytes.blocks};
    const block_lock lock{target.mutex};
    work_before(target, {part.change(mode, where), side::host, claim_kind::host_copy});
  };
  return {locate(internals::of(policy), std::as_bytes(as_span(container))).target, refuse};
}

/// The operand without its element type. A host side refers to it.
template <copy_operand R>
auto end_of(R& operand) {
  constexpr std::size_t element = sizeof(operand_element_t<R>);
  if constexpr (device_range<R>) {
    return device_part<driver_of<typename R::backend_type>>{internals::of(operand),
                                                            {operand.size(), element}};
  } else if constexpr (device_elements<R> || derived_end<R>) {
    return internals::of(operand);
  } else if constexpr (host_range<R>) {
    host_part all = host_part::of(std::as_bytes(as_span(operand)));
    all.shape = {std::size(operand), element};
    if constexpr (lendable<R>) all.side.container = container_of(operand);
    return all;
  } else if constexpr (is_strided_view<std::remove_const_t<R>>) {
    return part_of_view(operand);
  } else if constexpr (box_of_source<R>) {
    const auto& [source, shape] = internals::of(operand);
    return host_part{side_of_source(source), shape};
  } else {
    host_part all{side_of_source(operand), {operand.size(), element}};
    if constexpr (file_source<R>) all.side.pages = operand.pages();
    return all;
  }
}

/// An end that may outlast the call. A temporary that owns its elements is moved into it, and a
/// file gets another handle there.
template <copy_operand R>
auto lasting_end_of(R&& operand) {
  using type = std::remove_cvref_t<R>;
  if constexpr (device_elements<R> || is_strided_view<type> || derived_end<R> ||
                std::ranges::enable_borrowed_range<type> ||
                (std::is_lvalue_reference_v<R> && !file_source<type> && !box_of_source<R>)) {
    return end_of(operand);
  } else {
    const auto owned = std::make_shared<type>(std::forward<R>(operand));
    host_part end = end_of(*owned);
    end.side.keeper = owned;
    return end;
  }
}

/// The range that all of a buffer or of a container takes in its allocation.
template <driver D>
region<D> region_of(const device_part<D>& buffer) noexcept {
  return buffer.range;
}

template <driver D>
region<D> region_of(const host_part& container) {
  auto* const target = static_cast<block<D>*>(container.side.container.block);
  if (target == nullptr) throw_not_allocated(container.side.bytes);
  return {target, static_cast<std::size_t>(container.side.host - target->host),
          container.side.bytes};
}

/// Returns whether there is anything to copy.
/// @throws std::invalid_argument if the sizes differ.
template <class From, class To>
bool check_operands(From& from, To& to) {
  using source_type = operand_element_t<From>;
  using target_type = operand_element_t<To>;
  static_assert(!std::is_const_v<target_type>,
                "seam: cannot copy into const or read_only data, a box_source without write, "
                "or a chunk store without write_chunk(index, span<const T>)");
  static_assert(std::is_same_v<const source_type, const target_type>,
                "seam: both sides of a copy must have the same element type; to change it, give "
                "the host's end as seam::converted<T>(end)");
  static_assert(std::is_trivially_copyable_v<target_type>,
                "seam: a copy moves bytes, so its elements must be trivially copyable");
  const std::size_t count = std::size(to);
  if (std::size(from) != count) {
    throw std::invalid_argument{"seam::copy cannot copy " + std::to_string(std::size(from)) +
                                " elements into " + std::to_string(count) +
                                "; take a slice or a subspan of the longer side"};
  }
  return count != 0;
}

/// A copy that throws leaves its target unfinished, even if the caller catches that.
template <class To>
void interrupt_target([[maybe_unused]] To& to) noexcept {
  if constexpr (file_source<To> || box_of_source<To> || (derived_end<To> && !device_elements<To>)) {
    failure_of([&] { end_of(to).side.note_failure(false); });
  }
}

}  // namespace seam::detail
