// Scattered blocks of pageable memory. Their baseline is the same row on CUDA.
#include <seam/hip.hpp>

#include "support/rows.hpp"
#include "support/scattered.hpp"

namespace scattered {

using namespace seam::bench;

const rows added{[] {
  const auto gpu = seam::hip_unified::on_device(0);
  benchmark::AddCustomContext("device", gpu.info().device + ", " + gpu.info().mode);
  add_pageable_blocks("seam_hip_unified", gpu);
}};

}  // namespace scattered
