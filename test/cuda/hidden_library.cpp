#include "hidden_library.hpp"

#include <span>

#include <seam/cuda.hpp>

void fill_in_library(void* buffer) {
  seam::fill(*static_cast<seam::buffer<int, seam::cuda_device>*>(buffer), 0);
}

void pin_in_library(int* first, unsigned count, const void* policy, void* result) {
  *static_cast<seam::pinned_range*>(result) =
      seam::pin(std::span{first, count}, *static_cast<const seam::cuda_pinned*>(policy));
}
