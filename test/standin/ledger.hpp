#pragma once

#include <cstddef>
#include <string>

#include "control.hpp"

// The side of control.hpp that the stand-ins write to.
namespace standin {

/// Marks this thread as the driver's while it lives.
class driver_scope {
 public:
  driver_scope() noexcept;
  driver_scope(const driver_scope&) = delete;
  driver_scope& operator=(const driver_scope&) = delete;
  ~driver_scope();
};

/// Counts a call, and says whether it is the one that must fail.
bool count_call(const char* name, bool can_fail = true);
void count_handle(const char* kind, long change);
void violation(const std::string& rule);
bool device_lost() noexcept;

/// Poisons a range, or only both ends of a huge one, so that it stays mostly untouched.
void fill_with_poison(void* data, std::size_t bytes) noexcept;
bool still_poisoned(const void* data, std::size_t bytes) noexcept;

}  // namespace standin
