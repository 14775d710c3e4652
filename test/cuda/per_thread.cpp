// What `nvcc --default-stream per-thread` defines. It comes after CUDA's headers here, so that the
// stand-in needs no second set of entry points.
#include <cuda.h>
#include <cuda_runtime_api.h>
#define CUDA_API_PER_THREAD_DEFAULT_STREAM 1

#include "support/cuda_rig.hpp"
#include "support/default_stream_cases.hpp"

namespace seam::test::cuda_per_thread {

TEST_CASE("loans cover the per-thread default stream", "[cuda]") {
  the_default_stream_is_covered<cuda_device_rig>(cudaStreamPerThread);
}

TEST_CASE("a graph records the per-thread default stream", "[cuda]") {
  cuda_device_rig rig;
  a_capture_records_the_per_thread_stream(rig, cudaStreamPerThread);
}

}  // namespace seam::test::cuda_per_thread
