#pragma once

#include <compare>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <new>
#include <type_traits>
#include <vector>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/detail/lost_results.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/shape/size.hpp>

namespace seam {

namespace detail {

/// Asks `allocator::construct` for a default-initialised `T`.
template <class T>
struct no_init {
  /// Never called. libc++ takes only iterators whose values could construct an element.
  explicit operator T() const;
};

/// A sequence of `no_init`. It has random access so that a vector measures it at once.
template <class T>
struct no_init_iterator {
  using iterator_category = std::random_access_iterator_tag;
  using value_type = no_init<T>;
  using difference_type = std::ptrdiff_t;
  using pointer = void;
  using reference = no_init<T>;

  reference operator*() const noexcept { return {}; }
  reference operator[](difference_type /*steps*/) const noexcept { return {}; }
  no_init_iterator& operator+=(difference_type steps) noexcept { return position += steps, *this; }
  no_init_iterator& operator-=(difference_type steps) noexcept { return *this += -steps; }
  no_init_iterator& operator++() noexcept { return *this += 1; }
  no_init_iterator& operator--() noexcept { return *this -= 1; }
  no_init_iterator operator++(int) noexcept { return {position++}; }
  no_init_iterator operator--(int) noexcept { return {position--}; }
  no_init_iterator operator+(difference_type steps) const noexcept { return {position + steps}; }
  no_init_iterator operator-(difference_type steps) const noexcept { return {position - steps}; }
  friend no_init_iterator operator+(difference_type steps, no_init_iterator from) noexcept {
    return from + steps;
  }
  difference_type operator-(no_init_iterator other) const noexcept {
    return position - other.position;
  }
  auto operator<=>(const no_init_iterator&) const = default;

  difference_type position = 0;
};

/// A free that cannot throw: a pointer that the policy does not know goes to the error handler.
template <driver D>
void free_or_report(domain<D>& from, const void* pointer, const void* container) noexcept {
  if (!from.release_at(pointer, container))
    report_failure_of([&] { throw refuse_free(from.driver, pointer); });
}

}  // namespace detail

/// A standard allocator of memory that belongs to the host until it is lent. It travels with its
/// memory on move assignment and swap, so each block is freed through the policy that made it.
template <class T, backend B>
class allocator {
 public:
  using value_type = T;                                           ///< The element.
  using backend_type = B;                                         ///< The policy.
  using propagate_on_container_move_assignment = std::true_type;  ///< See the class.
  using propagate_on_container_swap = std::true_type;             ///< See the class.

  /// Allocates from `from`. `checked` names `where` as the place of the allocations.
  allocator(const B& from, source_site where = source_site::here()) noexcept
      : policy_{from}, where_{where} {}

  /// Rebinds.
  template <class U>
  allocator(const allocator<U, B>& other) noexcept : policy_{other.policy_}, where_{other.where_} {}

  /// Room for `count` elements; null, with no driver call, for none.
  /// @throws std::bad_array_new_length, out_of_memory, error
  [[nodiscard]] T* allocate(std::size_t count) const {
    if (count == 0) return nullptr;
    void* const memory = detail::internals::of(policy_)
                             .acquire({detail::bytes_of<T>(count), alignof(T), side::host, where_})
                             .host;
    detail::just_allocated = {this, memory};
    return static_cast<T*>(memory);
  }

  /// Frees what `allocate` returned. Any other pointer goes to the error handler. So does a
  /// container that moves to new memory during a writing loan, and so loses its results.
  void deallocate(T* pointer, std::size_t /*count*/) const noexcept {
    if (pointer != nullptr) detail::free_or_report(detail::internals::of(policy_), pointer, this);
  }

  /// For `make_vector_for_overwrite`. The tag is deduced, so that nothing can convert to it.
  template <class U, std::same_as<detail::no_init<U>> Tag>
  void construct(U* place, Tag /*tag*/) const {
    ::new (static_cast<void*>(place)) U;
  }

  /// Destroys an element and tells `checked`. A trivial destructor touches no memory, so page
  /// protection alone would miss a container that shrinks while it is lent.
  template <class U>
    requires driver_traits<detail::driver_of<B>>::watches_elements
  void destroy(U* place) const noexcept {
    place->~U();
    auto& from = detail::internals::of(policy_);
    if (!from.driver.has_loans()) return;
    from.index.visit_owner(place, [&](auto& block, std::size_t offset) {
      driver_traits<detail::driver_of<B>>::notify(from.driver, block.memory,
                                                  block_event::element_destroyed, offset);
    });
  }

  /// The policy that it allocates from.
  [[nodiscard]] const B& policy() const noexcept { return policy_; }

  /// Equal if the policies are.
  template <class U>
  bool operator==(const allocator<U, B>& other) const noexcept {
    return policy_ == other.policy_;
  }

 private:
  template <class, backend>
  friend class allocator;

  B policy_;
  source_site where_;
};

/// An ordinary vector that can be lent.
template <class T, backend B>
using vector = std::vector<T, allocator<T, B>>;

/// A vector of `count` default-initialised elements: numbers are not zero-filled.
/// @throws std::bad_array_new_length, out_of_memory, error
template <class T, backend B>
[[nodiscard]] vector<T, B> make_vector_for_overwrite(size_arg count, const B& from,
                                                     source_site where = source_site::here()) {
  const auto length = static_cast<std::ptrdiff_t>(detail::bytes_of<T>(count) / sizeof(T));
  return vector<T, B>(detail::no_init_iterator<T>{0}, detail::no_init_iterator<T>{length},
                      allocator<T, B>{from, where});
}

}  // namespace seam
