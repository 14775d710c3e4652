#include "support/opencl_device.hpp"
#include "support/rows.hpp"

#include <benchmark/benchmark.h>

#if __has_include(<boost/compute/container/mapped_view.hpp>)
#include <boost/compute/container/mapped_view.hpp>
#define SEAM_BENCH_HAS_BOOST_COMPUTE
#endif

#include <cstdlib>
#include <memory>
#include <string>

// Host and kernel take turns on one array. The host touches only its two ends, so that nothing
// hides the cost of the hand-over.
namespace seam::bench::opencl_guards {

struct setting {
  cl::Context context;
  cl::CommandQueue queue;
  cl::Kernel kernel;
  std::size_t count;

  [[nodiscard]] std::size_t bytes() const { return count * sizeof(int); }
  void launch() const { test::launch(queue, kernel, count); }

  [[nodiscard]] int* map(const cl::Buffer& data) const {
    return static_cast<int*>(
        queue.enqueueMapBuffer(data, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes()));
  }

  /// Page-aligned, as the advice for CL_MEM_USE_HOST_PTR has it.
  [[nodiscard]] auto storage() const {
    return std::unique_ptr<int, void (*)(void*)>{
        static_cast<int*>(std::aligned_alloc(4096, bytes())), std::free};
  }
};

/// `turn(visit)` gives the array to the kernel, takes it back and visits it.
template <class Turn>
void take_turns(benchmark::State& state, std::size_t count, Turn turn) {
  bool right = true;
  const auto visit = [&](int* data) {
    right = right && data[0] == 42 && data[count - 1] == 42;
    data[0] = data[count - 1] = 41;
  };
  for (int warm_up = 0; warm_up < 16; ++warm_up) turn(visit);
  right = true;
  for (auto _ : state) turn(visit);
  if (!right) state.SkipWithError("the host did not see the kernel's result");
}

void raw_guard(benchmark::State& state, setting on) {
  const cl::Buffer data{on.context, CL_MEM_READ_WRITE, on.bytes()};
  take_turns(state, on.count, [&](auto& visit) {
    on.kernel.setArg(0, data);
    on.launch();
    int* const mapped = on.map(data);
    visit(mapped);
    on.queue.enqueueUnmapMemObject(data, mapped);
  });
  on.queue.finish();
}

void seam_guard(benchmark::State& state, const setting& on) {
  buffer<int, cl_buffer> data{on.count, cl_buffer{on.queue}};
  take_turns(state, on.count, [&](auto& visit) {
    {
      const auto loan = lend(data, read_write);
      set_arg(on.kernel, 0, loan);
      on.launch();
    }
    const auto mapped = data.map(read_write);
    visit(mapped.data());
  });
  on.queue.finish();
}

void raw_loan(benchmark::State& state, setting on) {
  const auto storage = on.storage();
  const cl::Buffer data{on.context, CL_MEM_USE_HOST_PTR, on.bytes(), storage.get()};
  int* mapped = on.map(data);
  take_turns(state, on.count, [&](auto& visit) {
    on.queue.enqueueUnmapMemObject(data, mapped);
    on.kernel.setArg(0, data);
    on.launch();
    visit(mapped = on.map(data));
  });
  on.queue.enqueueUnmapMemObject(data, mapped);
  on.queue.finish();
}

void seam_loan(benchmark::State& state, const setting& on) {
  vector<int, cl_buffer> data(on.count, cl_buffer{on.queue});
  take_turns(state, on.count, [&](auto& visit) {
    {
      const auto loan = lend(data, read_write);
      set_arg(on.kernel, 0, loan);
      on.launch();
    }
    visit(data.data());
  });
}

#ifdef SEAM_BENCH_HAS_BOOST_COMPUTE
void boost_loan(benchmark::State& state, const setting& on) {
  const auto storage = on.storage();
  boost::compute::command_queue queue{on.queue()};
  boost::compute::kernel kernel{on.kernel()};
  boost::compute::mapped_view<int> view{storage.get(), on.count, queue.get_context()};
  view.map(queue);
  take_turns(state, on.count, [&](auto& visit) {
    view.unmap(queue);
    kernel.set_arg(0, view.get_buffer());
    on.launch();
    view.map(queue);
    visit(storage.get());
  });
  view.unmap(queue);
  queue.finish();
}
#endif

const rows added{[] {
  const cl::Device device = test::opencl_device();
  const cl::Context context{device};
  const cl::CommandQueue queue{context, device};
  const cl::Kernel kernel{
      test::build_program(context, "kernel void f(global uint* d) { ++d[get_global_id(0)]; }"),
      "f"};
  for (const std::size_t bytes : {std::size_t{4096}, std::size_t{64} << 20U}) {
    const setting on{context, queue, kernel, bytes / sizeof(int)};
    const auto add = [&](const char* work, const char* method, auto row) {
      const std::string name = work + std::string{bytes == 4096 ? "_4KiB/" : "_64MiB/"} + method;
      benchmark::RegisterBenchmark(name.c_str(), row, on)->UseRealTime()->MinTime(0.1);
    };
    add("guard", "baseline", raw_guard);
    add("guard", "seam", seam_guard);
    add("loan", "baseline", raw_loan);
    add("loan", "seam", seam_loan);
#ifdef SEAM_BENCH_HAS_BOOST_COMPUTE
    add("loan", "boost_compute", boost_loan);
#endif
  }
}};

}  // namespace seam::bench::opencl_guards
