#include "ipc_cases.hpp"
#include "support/hip_rig.hpp"

namespace seam::test::ipc_hip {

#ifndef SEAM_WITH_STANDIN_HIP
TEST_CASE("importer", "[.]") { serve_imports<hip_unified>(STDIN_FILENO); }
#else
TEST_CASE("a failed HIP export or import leaves nothing open", "[hip]") {
  whichever_call_fails_nothing_stays_open<hip_rig>();
}
#endif

TEST_CASE("a HIP import follows the exporter's work, and shares its memory", "[hip]") {
  an_import_follows_the_exporters_work_and_shares_its_memory<hip_rig>();
}

TEST_CASE("a HIP buffer can be exported again and again", "[hip]") {
  every_one_of_many_exports_publishes_its_work<hip_rig>();
}

TEST_CASE("a HIP export exposes no other buffer unless it is asked to", "[hip]") {
  a_buffer_that_shares_its_allocation_is_refused<hip_rig>();
  a_buffer_with_its_own_allocation_needs_no_consent<hip_rig>();
}

TEST_CASE("pooled and small HIP buffers are exported", "[hip]") {
  pooled_and_small_buffers_are_found_within_their_allocations<hip_rig>();
}

TEST_CASE("bad HIP handles and held buffers are refused", "[hip]") {
  bad_handles_and_held_buffers_are_refused<hip_rig>();
}

TEST_CASE("zero-copy memory cannot be exported", "[hip]") {
  its_memory_cannot_be_exported<hip_zero_copy_rig>("lies in host memory");
}

}  // namespace seam::test::ipc_hip
