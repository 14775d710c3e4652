#pragma once

#include <cstddef>

#include <seam/runtime/stream_options.hpp>

namespace seam {

/// Whether `hip_unified` should let the device use the host's allocations themselves. That needs an
/// integrated device with pageable memory access.
enum class zero_copy : unsigned char {
  environment,  ///< `prefer` if `SEAM_HIP_ZEROCOPY` is 1, and `off` if it is 0, empty or not set.
  off,          ///< Replicate.
  prefer,       ///< Where the device allows it. Otherwise replicate, and `info()` says why.
  require,      ///< Throw `unsupported` where the device does not allow it.
};

/// The settings of `hip_unified`.
struct hip_options {
  zero_copy sharing = zero_copy::environment;  ///< The mode to ask for.
  /// Fill and copy by kernels in replicated mode too, as zero-copy mode always does.
  bool always_use_kernels = false;
  stream_options transfers{};  ///< For replicated memory.
};

/// What came of one kind of advice about zero-copy allocations. A refusal costs only speed.
struct advice_outcome {
  std::size_t taken = 0;    ///< The allocations for which it was accepted.
  std::size_t refused = 0;  ///< Those for which it was not.
};

/// What came of the advice that `hip_unified` gave.
///
/// ROCm applies advice to whole pages. So an allocation takes whole pages, and a `shared_array`
/// gets advice only for the pages that lie wholly inside it, which keeps its neighbours coherent.
/// Releasing either makes its pages fine-grained again, even if you had advised otherwise before.
/// Huge-page advice stays, because Linux has no call that restores the default.
struct hip_advice {
  advice_outcome coarse_grain;  ///< Lets the device cache the memory; given for whole pages.
  advice_outcome huge_pages;    ///< Given for allocations of 2 MiB and more.
};

}  // namespace seam
