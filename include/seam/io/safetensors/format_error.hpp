#pragma once

#include <seam/memory/error.hpp>

namespace seam {

/// A file or a folder could be read, but is not a whole safetensors checkpoint. The message says
/// what it is instead, or what is wrong with it.
class [[gnu::visibility("default")]] format_error : public error {
 public:
  using error::error;
};

}  // namespace seam
