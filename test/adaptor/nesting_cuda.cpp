// Built twice: against the stand-in, and by nvcc for a GPU.
#include <seam/cuda/cccl_resource.hpp>

#include "adaptor/nesting.hpp"
#include "support/cuda_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::nesting_cuda {

struct non_coherent_rig : cuda_gdr_rig {
  non_coherent_rig() : cuda_gdr_rig{false} {}
};

using pooled_rig = adapted<cuda_device_rig, pool>;
using resource_type = cccl_resource<pool<cuda_device>>;

const bool registered[] = {
    conformance_suite<adapted<cuda_device_rig, checked>>("checked_cuda_device"),
    conformance_suite<nested<cuda_device_rig>>("tracked_checked_pool_cuda_device"),
    conformance_suite<nested<cuda_managed_rig>>("tracked_checked_pool_cuda_managed"),
    conformance_suite<nested<cuda_pinned_rig>>("tracked_checked_pool_cuda_pinned"),
    conformance_suite<nested<non_coherent_rig>>("tracked_checked_pool_cuda_gdr")};

#if CCCL_VERSION < 3001000
static_assert(cuda::mr::async_resource_with<resource_type, cuda::mr::device_accessible>);
#else
static_assert(cuda::mr::resource_with<resource_type, cuda::mr::device_accessible>);
#endif
static_assert(!cuda::has_property<resource_type, cuda::mr::host_accessible>);

TEST_CASE("tiles pass through adaptors over cuda_gdr", "[tracked]") {
  tiles_pass_through_adaptors<nested<non_coherent_rig>>();
}

TEST_CASE("a CCCL resource gives memory that kernels can use", "[cccl]") {
  const pooled_rig rig;
  resource_type resource{rig.policy};
  cuda::mr::resource_ref<cuda::mr::device_accessible> erased{resource};
  auto values = counting_vector(100, rig.policy);
#if CCCL_VERSION < 3001000
  auto* const memory = static_cast<int*>(erased.allocate(400, 1024));
#else
  auto* const memory = static_cast<int*>(erased.allocate_sync(400, 1024));
#endif
  CHECK(detail::address_of(memory) % 1024 == 0);
  {
    const auto loan = lend(values, read_write);
    launch_add<int>(rig.policy.queue(), memory, loan.data(), 100, 1);
    launch_add<int>(rig.policy.queue(), loan.data(), memory, 100, 1);
  }
  CHECK(contents(values) == counting(100, 2));
  CHECK(resource == resource_type{rig.policy});
  CHECK(resource.allocate_sync(0) == nullptr);
  CHECK_THROWS_AS(resource.allocate_sync(8, 24), std::invalid_argument);

  const reported_errors reported;
  resource.deallocate_sync(nullptr, 0);
  resource.deallocate_sync(memory, 400, 1024);
  CHECK(reported_errors::take().empty());
  for (int* const wrong : {memory, values.data()}) {
    resource.deallocate_sync(wrong, 400);
    CHECK_FALSE(reported_errors::take().empty());
  }
}

TEST_CASE("a CCCL resource does not reuse memory that a stream still has", "[cccl]") {
  const pooled_rig rig;
  const auto other = cuda_device::on_device(0);
  const resource_type resource{rig.policy};
  for (const cudaStream_t stream : {rig.policy.queue(), other.queue()}) {
    rig.policy.reserve(1000, side::device, 200);
    void* const busy = resource.allocate(cuda::stream_ref{stream}, 1000);
    stall queue{hold_stream(cudaLaunchHostFunc, stream)};
    resource.deallocate(cuda::stream_ref{stream}, busy, 1000);
    bool reused = false;
    for (int i = 0; i < 100; ++i) {
      void* const next = resource.allocate_sync(1000);
      reused = reused || next == busy;
      resource.deallocate_sync(next, 1000);
      std::this_thread::sleep_for(std::chrono::microseconds{200});
    }
    CHECK_FALSE(reused);
    CHECK(queue.stalled());
    queue.end();
    rig.policy.finish();
    CHECK(rig.policy.stats().bytes_in_use == 0);
  }
}

TEST_CASE("a CCCL resource waits for the work of a freed buffer whose memory it gets", "[cccl]") {
  pooled_rig rig;
  const resource_type resource{rig.policy};
  std::optional data{counting_buffer(250, rig.policy)};
  const stall queue{rig.hold(), stall::briefly};
  add_to(rig, *data, 1);
  data.reset();
  resource.deallocate_sync(resource.allocate_sync(1000), 1000);
  CHECK_FALSE(queue.stalled());
}

}  // namespace seam::test::nesting_cuda
