#pragma once

#include <exception>
#include <iterator>

#include <seam/memory/error_handler.hpp>

namespace seam {
namespace detail {

template <class Group>
void wait_each(Group& group, std::exception_ptr& first_failure) {
  if constexpr (requires { std::begin(group); }) {
    for (auto& request : group) wait_each(request, first_failure);
  } else if (group.valid()) {
    const std::exception_ptr failure = failure_of([&] { group.wait(); });
    if (!first_failure) first_failure = failure;
    if (failure && failure != first_failure) report(failure);
  }
}

}  // namespace detail

/// Waits for copies, maps, pulls and pushes, given one by one or as ranges. Empty ones are passed
/// over, and the others stay valid.
/// @throws the first failure, once all of them are over. Any other goes to the error handler.
template <class... Groups>
void wait_all(Groups&&... groups) {
  std::exception_ptr first_failure;
  (detail::wait_each(groups, first_failure), ...);
  if (first_failure) std::rethrow_exception(first_failure);
}

}  // namespace seam
