#pragma once

#include <exception>
#include <iterator>

namespace seam {
namespace detail {

template <class Group>
void wait_each(Group& group, std::exception_ptr& first_failure) {
  if constexpr (requires { std::begin(group); }) {
    for (auto& request : group) wait_each(request, first_failure);
  } else if (group.valid()) {
    try {
      group.wait();
    } catch (...) {
      if (!first_failure) first_failure = std::current_exception();
    }
  }
}

}  // namespace detail

/// Waits for copies, maps, pulls and pushes, given one by one or as ranges. Empty ones are passed
/// over, and the others stay valid.
/// @throws the first failure, once all of them are over.
template <class... Groups>
void wait_all(Groups&&... groups) {
  std::exception_ptr first_failure;
  (detail::wait_each(groups, first_failure), ...);
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace seam
