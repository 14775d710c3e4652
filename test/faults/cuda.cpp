#include <catch2/catch_test_macros.hpp>

#include "cuda_rig.hpp"
#include "pad_scenarios.hpp"
#include "spilling_scenario.hpp"
#include "waiters.hpp"

namespace faults::on_cuda {

using gdr_rig = cuda_rig<seam::cuda_gdr>;
constexpr seam::gdr_limits by_cpu{1U << 20U, 1U << 20U};

TEST_CASE("cuda_device survives every fault", "[cuda_device]") {
  cuda_rig<seam::cuda_device> rig;
  sweep_core("cuda_device", rig);
  sweep("cuda_device: existing memory", rig, existing_memory);
  sweep_pad("cuda_device", rig);
}

TEST_CASE("staging through CUDA survives every fault", "[cuda_device]") {
  cuda_rig<seam::cuda_device> rig;
  sweep_staging("cuda_device", rig);
}

TEST_CASE("spilling over cuda_device survives every fault", "[spilling]") {
  cuda_rig<seam::cuda_device> rig;
  // Smaller buffers are never pinned.
  sweep_spilling("spilling<cuda_device>", rig, (64U << 10U) / sizeof(int));
}

TEST_CASE("cuda_pinned survives every fault", "[cuda_pinned]") {
  cuda_rig<seam::cuda_pinned> rig;
  sweep_core("cuda_pinned", rig);
  sweep("cuda_pinned: existing memory", rig, existing_memory);
  sweep_pad("cuda_pinned", rig);
}

TEST_CASE("large pinned memory survives every fault", "[cuda_pinned]") {
  using pinned_rig = cuda_rig<seam::cuda_pinned>;
  pinned_rig rig{{}, {.registers_in_place = true}};
  sweep<pinned_rig>("cuda_pinned: huge pages", rig, [](trial& t, pinned_rig& on) {
    const auto policy = t.step("open", [&] { return on.policy(); });
    t.step("allocate", [&] {
      return seam::buffer<char, seam::cuda_pinned>{seam::detail::registered_pages::least_bytes,
                                                   policy};
    });
  });
}

TEST_CASE("cuda_gdr survives every fault while the CPU moves the data", "[cuda_gdr]") {
  gdr_rig rig{
      {.limits = by_cpu},
      {.atom = 256, .coherent = false, .mappable_bytes = 256U << 20U, .dedicated_only = true}};
  sweep_core("cuda_gdr, non-coherent", rig);
  sweep("cuda_gdr, non-coherent: existing memory", rig, existing_memory);
  sweep_pad("cuda_gdr, non-coherent", rig);
}

TEST_CASE("cuda_gdr survives every fault while copy engines move the data", "[cuda_gdr]") {
  gdr_rig rig{{.limits = seam::gdr_limits{}}};
  sweep_core("cuda_gdr, copy engines", rig);
}

TEST_CASE("cuda_gdr survives every fault of its calibration", "[cuda_gdr]") {
  gdr_rig rig;
  sweep<gdr_rig>("cuda_gdr: calibration", rig,
                 [](trial& t, gdr_rig& on) { t.step("open", [&] { return on.policy(); }); });
}

TEST_CASE("when a CUDA kernel faults, every waiter gets the error", "[cuda_device]") {
  cuda_rig<seam::cuda_device> rig;
  std::latch due{1};
  every_waiter_gets_the_error(rig, [&](cudaStream_t stream) {
    const auto kernel = [](void* gate) {
      static_cast<std::latch*>(gate)->wait();
      standin::lose_device();
    };
    REQUIRE(cudaLaunchHostFunc(stream, kernel, &due) == cudaSuccess);
    return [&] { due.count_down(); };
  });
}

}  // namespace faults::on_cuda
