#pragma once

#include <atomic>
#include <cstdio>
#include <exception>

#include <seam/platform/modules.hpp>
#include <seam/platform/process_wide.hpp>

namespace seam {

/// Receives the failures that have nowhere to be thrown, such as a write lost in a destructor.
/// It may be called on any thread.
using error_handler = void (*)(const std::exception&) noexcept;

namespace detail {

inline void print_error(const std::exception& failure) noexcept {
  std::fprintf(stderr, "seam: %s\n", failure.what());
}

struct installed_handler {
  static constexpr const char* name = "error handler";
  std::atomic<error_handler> handler{nullptr};  // Null stands for `print_error`.
};

inline void report(const std::exception& failure) noexcept {
  const error_handler handler = process_wide<installed_handler>().handler.load();
  (handler != nullptr ? handler : print_error)(failure);
}

inline void report(const std::exception_ptr& failure) noexcept {
  try {
    std::rethrow_exception(failure);
  } catch (const std::exception& known) {
    report(known);
  } catch (...) {
    report(std::bad_exception{});
  }
}

/// Runs `step`, and returns what it threw, if anything.
template <class Step>
std::exception_ptr failure_of(Step&& step) noexcept {
  try {
    step();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// Runs a step of a destructor. Returns false if it failed, which the handler has then been told.
template <class Step>
bool report_failure_of(Step&& step) noexcept {
  const std::exception_ptr failure = failure_of(step);
  if (failure) report(failure);
  return !failure;
}

/// For a destructor's step that a passing fault must not skip, such as the wait before a release.
/// A second failure means that the device is lost, and its work with it.
template <class Step>
void insist_on(Step&& step) noexcept {
  if (!report_failure_of(step)) report_failure_of(step);
}

}  // namespace detail

/// Replaces the handler and returns the previous one. `nullptr` restores the default, which prints
/// the message to standard error. There is one handler for the program and all its libraries,
/// and the library that holds it stays loaded.
inline error_handler set_error_handler(error_handler handler) noexcept {
  if (handler == detail::print_error) handler = nullptr;
  if (handler != nullptr) detail::keep_loaded(reinterpret_cast<const void*>(handler));
  handler = detail::process_wide<detail::installed_handler>().handler.exchange(handler);
  return handler != nullptr ? handler : detail::print_error;
}

}  // namespace seam
