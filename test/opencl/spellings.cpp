// The public names, written as a user writes them: from outside the library's namespace.
#include <catch2/catch_test_macros.hpp>

#include "support/opencl_rig.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spelling_tests {

template <seam::backend B>
cl::CommandQueue queue_of(B backend) {
  return backend.queue();
}

template <class T>
cl::Kernel doubling_kernel(const seam::test::opencl_queue& on) {
  const std::string type = std::is_same_v<T, int> ? "int" : "float";
  return {seam::test::build_program(on.site.context, "kernel void twice(global " + type +
                                                         "* d) { d[get_global_id(0)] *= 2; }"),
          "twice"};
}

TEST_CASE("a buffer is mapped, lent and mapped again", "[spellings]") {
  const seam::test::opencl_queue on;
  const cl::CommandQueue& queue = on.queue;
  const cl::Kernel kernel = doubling_kernel<int>(on);
  const seam::cl_buffer a{queue};
  CHECK(queue_of(a)() == queue());

  seam::buffer<int, seam::cl_buffer> data{1024, a};
  {
    const seam::mapped_span<int> host = data.map(seam::overwrite);
    std::iota(host.begin(), host.end(), 0);
  }
  {
    auto device = seam::lend(data, seam::read_write);
    seam::set_arg(kernel, 0, device);
    queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{device.size()});
    CHECK(device.buffer().getInfo<CL_MEM_SIZE>() == 4096);
    CHECK(device.offset() == 0);
  }
  const seam::mapped_span<const int> result = data.map(seam::read_only);
  CHECK(result[1023] == 2046);
}

TEST_CASE("handles of the C API are accepted, and a queue's is retained", "[spellings]") {
  const seam::test::opencl_queue on;
  const cl::Kernel owner = doubling_kernel<int>(on);
  cl_kernel kernel = owner();
  cl::CommandQueue mine{on.site.context, on.site.device};
  cl_command_queue queue = mine();
  const seam::cl_buffer policy{queue};
  CHECK(seam::cl_buffer{on.queue}.on(queue).queue()() == queue);
  CHECK(seam::cl_engine{queue}.queue()() == queue);
  mine = cl::CommandQueue{};  // The policy's reference is the only one left.

  seam::buffer data{seam::from_range, std::vector{21}, policy};
  {
    const auto loan = seam::lend(data, seam::read_write);
    seam::set_arg(kernel, 0, loan);
    const std::size_t size = 1;
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &size, nullptr, 0, nullptr, nullptr) ==
          CL_SUCCESS);
  }
  CHECK(data.map(seam::read_only)[0] == 42);
  CHECK_THROWS_AS(seam::cl_buffer{cl_command_queue{}}, std::invalid_argument);
  static_assert(std::is_constructible_v<seam::cl_svm<>, cl_command_queue>);
}

TEST_CASE("a vector on shared virtual memory is lent", "[spellings]") {
  const seam::test::opencl_queue on;
  const auto b = on.open<seam::cl_svm<64>>("cl_svm");
  const cl::Kernel kernel = doubling_kernel<float>(on);
  std::vector<float, seam::allocator<float, seam::cl_svm<64>>> v(64, b);
  static_assert(std::is_same_v<decltype(v), seam::vector<float, seam::cl_svm<64>>>);
  std::iota(v.begin(), v.end(), 0.0F);
  auto device = seam::lend(v, seam::read_write);
  CHECK(device.view().subspan(1).data() == device.data() + 1);
  seam::set_arg(kernel, 0, device);
  on.queue.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{device.size()});
  device.give_back();
  CHECK(v[63] == 126.0F);
}

TEST_CASE("adaptors are policies, and one wraps another of its own kind", "[spellings]") {
  const seam::test::opencl_queue on;
  const seam::cl_buffer a{on.queue};
  const seam::pool<seam::cl_buffer> pooled{a};
  const seam::checked<seam::cl_buffer> strict{a};
  const seam::tracked<seam::cl_buffer> counted{a};
  CHECK(pooled.upstream() == strict.upstream());

  const seam::tracked<seam::tracked<seam::cl_buffer>> twice{counted};
  const seam::buffer<int, seam::tracked<seam::tracked<seam::cl_buffer>>> data{10, twice};
  CHECK(twice.stats().allocations == 1);
  CHECK(counted.stats().bytes_in_use == 40);
}

TEST_CASE("a scratchpad pulls, lends and pushes a tile", "[spellings]") {
  const int rows = 300;
  const std::size_t columns = 2000;
  std::vector<float> source(rows * columns, 1.0F);
  const seam::host e{};
  const seam::tiling<2> tiles{{rows, columns}, {256, 512}};
  CHECK(tiles.count() == 8);
  seam::scratchpad pad{std::span<float>{source}, tiles, 4, e, seam::thread_engine{2}};

  auto pending = pad.pull(3);
  auto tile = pending.get();
  tile.map(seam::read_write)[0] = 2;
  seam::lend(tile, seam::read_write).view()[0] += 3;
  pad.push(std::move(tile)).get();
  CHECK(source[1536] == 5.0F);

  auto again = pad.pull({0, 3}).get();
  CHECK(again.map(seam::read_only)[0] == 5.0F);
  pad.drop(std::move(again));
}

TEST_CASE("copy and fill are found beside the standard algorithms", "[spellings]") {
  const seam::host e{{.alignment = 128}};
  seam::vector<int, seam::host> values{{1, 2, 3}, e};
  seam::buffer<int, seam::host> data{3, e};
  fill(data, 9);
  copy(std::span{values}.first(2), data.slice(1, 2));
  fill(values.begin(), values.end(), 0);
  copy(std::as_const(data), values);
  std::vector<int> plain(3);
  copy(values.begin(), values.end(), plain.begin());
  CHECK(plain == std::vector{9, 1, 2});
}

}  // namespace spelling_tests
