#include "dlpack_cases.hpp"
#include "support/child_process.hpp"
#include "support/cuda_rig.hpp"

namespace seam::test::dlpack_cuda {

TEST_CASE("a CUDA consumer follows the buffer's work", "[cuda]") {
  a_consumer_follows_the_buffers_work<cuda_device_rig, cuda_device_rig>(kDLCUDA);
  a_consumer_follows_the_buffers_work<cuda_pinned_rig, cuda_device_rig>(kDLCUDAHost);
  a_consumer_follows_the_buffers_work<cuda_managed_rig, cuda_device_rig>(kDLCUDAManaged);
}

#if defined(SEAM_WITH_VULKAN) || defined(SEAM_WITH_STANDIN_VULKAN)
TEST_CASE("a consumer of cuda_gdr's memory follows the buffer's work", "[cuda]") {
  a_consumer_follows_the_buffers_work<cuda_gdr_rig, cuda_device_rig>(kDLCUDA);
}
#endif

TEST_CASE("pooled memory is kept for a CUDA consumer's work", "[cuda]") {
  pooled_memory_is_kept_for_the_consumers_work<cuda_device_rig>();
}

TEST_CASE("memory is kept for a CUDA consumer that names no stream", "[cuda]") {
  memory_is_kept_for_an_unknown_stream<cuda_device_rig, cuda_device_rig>();
  memory_is_kept_for_an_unknown_stream<adapted<cuda_device_rig, pool>, cuda_device_rig>();
  memory_is_kept_for_an_unknown_stream<adapted<cuda_device_rig, checked>, cuda_device_rig>();
}

TEST_CASE("CUDA tensors are exported and dropped beside a channel", "[cuda]") {
  tensors_beside_a_channel<cuda_device_rig, cuda_pinned>();
}

TEST_CASE("a CUDA tensor is dropped during a capture", "[cuda]") {
  a_deleter_leaves_a_capture_whole<cuda_device_rig>();
}

TEST_CASE("an import into a CUDA pool outlasts its work", "[cuda]") {
  an_import_follows_its_producer_and_outlasts_its_work<adapted<cuda_device_rig, pool>>();
}

TEST_CASE("CUDA tensors are imported", "[cuda]") {
  an_import_follows_its_producer_and_outlasts_its_work<cuda_device_rig>();
  another_devices_tensor_is_refused<cuda_device_rig>();
}

TEST_CASE("managed and pinned tensors are imported by the policies that reach them", "[cuda]") {
  const cuda_device_rig plain;
  const cuda_managed_rig managed;
  const cuda_pinned_rig pinned;
  const auto tensor_on = [](const auto& policy) {
    return to_dlpack(counting_buffer(8, policy), {8});
  };
  CHECK(contents(from_dlpack<int>(tensor_on(managed.policy), plain.policy)) == counting(8));
  CHECK(contents(from_dlpack<int>(tensor_on(pinned.policy), pinned.policy)) == counting(8));
  CHECK(contents(from_dlpack<int>(tensor_on(pinned.policy), host{})) == counting(8));
}

#ifdef SEAM_WITH_STANDIN_CUDA
// Made before the runtime starts, and so destroyed after it has shut down.
consumed_tensor kept_until_exit;

TEST_CASE("a consumer may call the deleter at exit", "[cuda]") {
  const child_outcome outcome = in_child([] {
    const cuda_device_rig rig;
    kept_until_exit.reset(to_dlpack(counting_buffer(8, rig.policy), {8}, {.consumer = nullptr}));
  });
  CHECK(outcome.status + outcome.signal == 0);
  CHECK(outcome.errors.empty());
}

TEST_CASE("whichever driver call fails, the caller keeps its buffer or its tensor", "[cuda]") {
  const cuda_device_rig rig;
  const cuda_device_rig other;
  const reported_errors reported;
  const auto attempts = [](auto attempt) {
    for (std::size_t nth = 1;; ++nth) {
      standin::fail_call(nth);
      const bool failed = static_cast<bool>(detail::failure_of(attempt));
      standin::stop_failing();
      if (!failed) return nth;
    }
  };
  auto data = counting_buffer(8, rig.policy);
  consumed_tensor exported;
  CHECK(attempts([&] {
          exported.reset(to_dlpack(std::move(data), {8}, {.consumer = other.policy.queue()}));
        }) > 1);
  foreign_tensor tensor{exported->dl_tensor.data, {8}, exported->dl_tensor.device};
  buffer<int, cuda_device> back{rig.policy};
  CHECK(attempts([&] { back = from_dlpack<int>(&tensor, rig.policy, other.policy.queue()); }) > 1);
  CHECK(tensor.deleted == 0);
  CHECK(contents(back) == counting(8));
}
#endif

}  // namespace seam::test::dlpack_cuda
