#pragma once

// The checks of this folder must find two wrong includes here, and four names that no page shows.

#include <seam/memory/error.hpp>
#include <seam/seam.hpp>
#include <seam/shape/size.hpp>
#include <seam/transfer/copy.hpp>

namespace seam {

namespace detail {

struct private_type {};

}  // namespace detail

struct documented_type {
  int member = 0;
};

template <class T>
concept stray_concept = sizeof(T) == 1;

class [[nodiscard]] stray_class {};

[[nodiscard]] inline int stray_function(int value) { return value; }

inline constexpr int stray_constant = 1;

}  // namespace seam
