// Each wait and fence of the CUDA policies, on a device that runs nothing until it is waited for.
#include <catch2/catch_test_macros.hpp>
#include <vector>

#include "cuda_rig.hpp"
#include "instruction_trace.hpp"

namespace faults::cuda_order {

using seam::overwrite;
using seam::read_only;
using seam::read_write;

template <class B>
struct lazy : cuda_rig<B> {
  explicit lazy(const typename B::options_type& wanted = {}) : cuda_rig<B>{wanted} {
    standin::settings().latency_us = -1;
  }
  lazy(const lazy&) = delete;
  ~lazy() {
    this->settle();
    CHECK(standin::take_violations().empty());
  }
};

TEST_CASE("a kernel follows the unmap before it, and a map the kernel") {
  const lazy<seam::cuda_device> rig;
  seam::buffer<int, seam::cuda_device> data{1, rig.policy()};
  data.map(overwrite)[0] = 41;
  rig.add_one(seam::lend(data, read_write), data.policy().queue());
  CHECK(data.map(read_only)[0] == 42);
}

TEST_CASE("a map's window is not reused while it is still being sent") {
  const lazy<seam::cuda_device> rig;
  seam::buffer<int, seam::cuda_device> data{5, rig.policy()};
  for (int i = 0; i < 5; ++i) data.map(overwrite, i, 1)[0] = i;
  const auto host = data.map(read_only);
  CHECK(std::vector(host.begin(), host.end()) == std::vector{0, 1, 2, 3, 4});
}

TEST_CASE("the end of a loan waits although pinned memory needs no copy") {
  const lazy<seam::cuda_pinned> rig;
  const auto policy = rig.policy();
  seam::vector<int, seam::cuda_pinned> data(1, 41, policy);
  rig.add_one(seam::lend(data, read_write), policy.queue());
  CHECK(data[0] == 42);
}

TEST_CASE("a buffer is freed only after its kernel") {
  const lazy<seam::cuda_device> rig;
  seam::buffer<int, seam::cuda_device> data{1, rig.policy()};
  rig.add_one(seam::lend(data, read_write), data.policy().queue());
  data = decltype(data){data.policy()};
  CHECK(cudaStreamQuery(data.policy().queue()) == cudaSuccess);
}

TEST_CASE("stores to coherent GPU memory are fenced on the writing thread") {
#if !defined(__x86_64__) || !defined(__linux__) || defined(SEAM_SANITIZED)
  SKIP("stepping through instructions needs x86-64 Linux, and no sanitizer");
#else
  const lazy<seam::cuda_gdr> rig{{.limits = seam::gdr_limits{4096, 4096}}};
  seam::buffer<int, seam::cuda_gdr> data{4, rig.policy()};
  if (store_fences_in([] {}) != 0) SKIP("this machine cannot step through instructions");
  auto host = data.map(overwrite);
  host[0] = 1;
  CHECK(store_fences_in([&] { host.unmap(); }) > 0);
  host = data.map(read_write);
  CHECK(store_fences_in([&] { host.unmap(); }) > 0);
#endif
}

}  // namespace faults::cuda_order
