#pragma once

#include <stdexcept>

namespace seam::python {

/// Becomes Python's `TypeError`.
class wrong_type : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace seam::python
