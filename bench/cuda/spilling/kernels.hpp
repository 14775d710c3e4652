#pragma once

#include <cstddef>

#include <cuda_runtime_api.h>

#include "cuda/streaming/owned.hpp"
#include "support/model_parts.hpp"

namespace seam::bench {

/// The work of seam's spilling rows and of their baselines alike, and what it has found.
class model_kernels {
 public:
  model_kernels();

  /// Enqueues `what` on the device's copy of a part. Only `fill` and `raise` write to it.
  void launch(const word* data, model_part part, word addend, action what, cudaStream_t stream);

  template <class Loan>
    requires requires(const Loan& loan) { loan.data(); }
  void launch(const Loan& loan, model_part part, word addend, action what, cudaStream_t stream) {
    launch(loan.data(), part, addend, what, stream);
  }

  /// Whether every launch since the last call ran, and found the right words. They must be over.
  [[nodiscard]] bool all_right();

 private:
  device_words tally_;  // The launches that ran, and whether any found a wrong word.
  word launches_ = 0;
};

}  // namespace seam::bench
