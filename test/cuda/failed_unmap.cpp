#include <seam/cuda.hpp>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "standin/control.hpp"

namespace failed_unmap_test {

TEST_CASE("an unmap that fails leaves no copy reading the map", "[cuda]") {
  const char* const call = GENERATE("cudaEventRecord", "cudaStreamWaitEvent");
  CAPTURE(call);
  const standin::scoped_machine machine;
  const auto gpu = seam::cuda_device::on_device(0);
  seam::buffer<int, seam::cuda_device> data{1, gpu};
  const int* device = nullptr;  // The host can read the stand-in's device memory.
  {
    const auto loan = seam::lend(data, seam::read_write);
    device = loan.data();
  }
  auto host = data.map(seam::overwrite);
  host[0] = 1;
  standin::fail_call(1, call);
  REQUIRE_THROWS_AS(host.unmap(), seam::error);

  host[0] = 2;
  REQUIRE(cudaDeviceSynchronize() == cudaSuccess);
  CHECK(*device == 1);
  host.unmap();
  CHECK(data.map(seam::read_only)[0] == 2);
}

}  // namespace failed_unmap_test
