// Scattered blocks of pageable memory. Their baseline is the same row on CUDA.
#include <seam/opencl.hpp>

#include "support/opencl_device.hpp"
#include "support/rows.hpp"
#include "support/scattered.hpp"

namespace scattered {

using namespace seam::bench;

const rows added{[] {
  const cl::Device device = seam::test::opencl_device();
  const cl::Context context{device};
  const seam::cl_buffer gpu{cl::CommandQueue{context, device}};
  benchmark::AddCustomContext("device", gpu.info().device);
  add_pageable_blocks("seam_cl_buffer", gpu);
}};

}  // namespace scattered
