#include "ipc_cases.hpp"
#include "support/cuda_rig.hpp"

namespace seam::test::ipc_cuda {

#ifndef SEAM_WITH_STANDIN_CUDA
TEST_CASE("importer", "[.]") { serve_imports<cuda_device>(STDIN_FILENO); }
#else
TEST_CASE("a failed CUDA export or import leaves nothing open", "[cuda]") {
  whichever_call_fails_nothing_stays_open<cuda_device_rig>();
}
#endif

TEST_CASE("a CUDA import follows the exporter's work, and shares its memory", "[cuda]") {
  an_import_follows_the_exporters_work_and_shares_its_memory<cuda_device_rig>();
}

TEST_CASE("a CUDA buffer can be exported again and again", "[cuda]") {
  every_one_of_many_exports_publishes_its_work<cuda_device_rig>();
}

TEST_CASE("a CUDA export exposes no other buffer unless it is asked to", "[cuda]") {
  a_buffer_that_shares_its_allocation_is_refused<cuda_device_rig>();
  a_buffer_with_its_own_allocation_needs_no_consent<cuda_device_rig>();
}

TEST_CASE("pooled and small CUDA buffers are exported", "[cuda]") {
  pooled_and_small_buffers_are_found_within_their_allocations<cuda_device_rig>();
}

TEST_CASE("bad CUDA handles and held buffers are refused", "[cuda]") {
  bad_handles_and_held_buffers_are_refused<cuda_device_rig>();
}

TEST_CASE("pinned and managed memory cannot be exported", "[cuda]") {
  its_memory_cannot_be_exported<cuda_pinned_rig>("lies in host memory");
  its_memory_cannot_be_exported<cuda_managed_rig>("not plain device memory");
}

#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)
TEST_CASE("cuda_gdr's memory cannot be exported", "[cuda]") {
  its_memory_cannot_be_exported<cuda_gdr_rig>("not plain device memory");
}
#endif

}  // namespace seam::test::ipc_cuda
