#include "support/churn.hpp"
#include "support/footprint.hpp"
#include "support/opencl_device.hpp"
#include "support/rows.hpp"

#include <numeric>
#include <thread>

namespace seam::bench::opencl_pool {

/// Grows a vector from nothing, as code that does not know its size does.
template <class Allocator>
void push_back(benchmark::State& state, const Allocator& memory) {
  constexpr int count = 4096;
  for (auto _ : state) {
    std::vector<int, Allocator> values(memory);
    for (int i = 0; i < count; ++i) values.push_back(i);
    if (std::accumulate(values.begin(), values.end(), 0) != count * (count - 1) / 2) {
      state.SkipWithError("wrong sum");
    }
  }
}

const rows added{[] {
  const cl::Device device = test::opencl_device();
  const cl::Context context{device};
  const cl::CommandQueue queue{context, device};
  add_churn_rows("_opencl", cl_buffer{queue},
                 static_cast<int>(std::thread::hardware_concurrency()));
  // The figure is the same on any device, and a GPU's driver takes a minute over it.
  if ((device.getInfo<CL_DEVICE_TYPE>() & CL_DEVICE_TYPE_CPU) != 0) {
    add_footprint_rows("_opencl", cl_buffer{queue});
  }

  add_churn_rows("_svm", cl_svm<64>{queue}, 1, {many_blocks});

  const pool<cl_svm<>> pooled{cl_svm<>{queue}};
  cl::CommandQueue::setDefault(queue);  // cl::SVMAllocator maps through it.
  benchmark::RegisterBenchmark("push_back_svm/baseline", [context](benchmark::State& state) {
    push_back(state, cl::SVMAllocator<int, cl::SVMTraitCoarse<>>{context});
  })->UseRealTime();
  benchmark::RegisterBenchmark("push_back_svm/seam", [pooled](benchmark::State& state) {
    push_back(state, allocator<int, pool<cl_svm<>>>{pooled});
  })->UseRealTime();
}};

}  // namespace seam::bench::opencl_pool
