#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/opencl_rig.hpp"
#include "support/testing.hpp"

#include <array>

namespace seam::test::cl_buffer_tests {

using Catch::Matchers::ContainsSubstring;
using ints = buffer<int, cl_buffer>;

TEST_CASE("cl_buffer refuses flags that do not go together", "[cl_buffer]") {
  const opencl_queue on;
  std::array<int, 4> range{};
  const std::array<int, 4> fixed{};
  for (const int flags :
       {CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS,
        CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR, CL_MEM_SVM_FINE_GRAIN_BUFFER}) {
    CHECK_THROWS_AS(cl_buffer(on.queue, static_cast<cl_mem_flags>(flags)), std::invalid_argument);
  }
  for (const int flags : {CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
                          CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, CL_MEM_ALLOC_HOST_PTR, 0}) {
    CHECK_THROWS_AS(cl_buffer(on.queue, static_cast<cl_mem_flags>(flags), range),
                    std::invalid_argument);
  }
  CHECK_THROWS_AS(cl_buffer(on.queue, CL_MEM_USE_HOST_PTR, fixed), std::invalid_argument);
  CHECK_THROWS_AS(cl_buffer{cl::CommandQueue{}}, std::invalid_argument);
}

TEST_CASE("cl_buffer holds guards to the access flags", "[cl_buffer]") {
  const opencl_queue on;
  ints input{8, cl_buffer{on.queue, CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY}};
  ints hidden{8, cl_buffer{on.queue, CL_MEM_HOST_NO_ACCESS}};
  ints output{8, cl_buffer{on.queue, CL_MEM_WRITE_ONLY | CL_MEM_HOST_READ_ONLY}};
  count_into(input);
  on.add(lend(hidden, overwrite), lend(input, read_only), 1);
  on.add(lend(output, overwrite), lend(hidden, read_only), 1);
  CHECK(contents(output) == counting(8, 2));

  CHECK_THROWS_AS(lend(input, read_write), std::invalid_argument);
  CHECK_THROWS_AS(input.map(read_only), std::invalid_argument);
  CHECK_THROWS_AS(hidden.map(overwrite), std::invalid_argument);
  CHECK_THROWS_AS(seam::copy(counting(8), hidden), std::invalid_argument);
  CHECK_THROWS_AS(lend(output, read_only), std::invalid_argument);
  CHECK_THROWS_AS(output.map(read_write), std::invalid_argument);
  CHECK_THROWS_AS((vector<int, cl_buffer>(8, hidden.policy())), std::invalid_argument);
}

TEST_CASE("copies between the policies of a context need no host access", "[cl_buffer]") {
  const opencl_queue on;
  const opencl_queue second;
  const opencl_queue& other = GENERATE(false, true) ? second : on;
  const int barred = GENERATE(CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY, CL_MEM_HOST_WRITE_ONLY);
  const pool pooled{cl_buffer{on.queue}};
  auto plain = counting_buffer(64, pooled);
  ints hidden{64, cl_buffer{other.queue, static_cast<cl_mem_flags>(barred)}};
  add_to(on, plain, 1);
  seam::copy(plain, hidden);
  seam::fill(plain, 0);
  add_to(other, hidden, 1);
  seam::copy(hidden.slice(1, 62), plain.slice(2, 62));
  seam::fill(hidden, 0);
  auto expected = counting(64, 1);
  expected[0] = expected[1] = 0;
  CHECK(contents(plain) == expected);
}

TEST_CASE("CL_MEM_COPY_HOST_PTR starts each allocation as a copy", "[cl_buffer]") {
  const opencl_queue on;
  const auto source = counting(100);
  const cl_buffer policy{on.queue, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, source};
  ints data{100, policy};
  add_to(on, data, 1);
  CHECK(contents(data) == counting(100, 1));
  CHECK(contents(make_vector_for_overwrite<int>(10, policy)) == counting(10));
  CHECK_THROWS_AS((ints{101, policy}), std::invalid_argument);
}

TEST_CASE("CL_MEM_USE_HOST_PTR works in the range, for one allocation at a time", "[cl_buffer]") {
  const opencl_queue on;
  auto range = counting(100);
  const cl_buffer policy{on.queue, CL_MEM_USE_HOST_PTR, range};
  for (int round = 1; round <= 2; ++round) {
    {
      ints data{100, policy};
      CHECK_THROWS_AS((ints{1, policy}), std::invalid_argument);
      CHECK(&data.map(read_only)[0] == range.data());
      add_to(on, data, 1);
    }
    CHECK(range == counting(100, round));
  }
}

TEST_CASE("cl_buffer names both sizes when it cannot allocate", "[cl_buffer]") {
  const cl_buffer_rig<> rig;
  const std::size_t limit = rig.policy.info().max_allocation;
  CHECK_THROWS_WITH(rig.policy.allocate(limit + 1), ContainsSubstring(std::to_string(limit + 1)) &&
                                                        ContainsSubstring(std::to_string(limit)));
}

TEST_CASE("an existing cl::Buffer is adopted with its queued work", "[cl_buffer]") {
  const cl_buffer_rig<> rig;
  const cl::Buffer existing{rig.site.context, CL_MEM_READ_WRITE, 64 * sizeof(int)};
  rig.queue.enqueueFillBuffer(existing, 7, 0, 64 * sizeof(int));
  {
    auto data = adopt<int>(existing, rig.policy);
    CHECK(contents(data) == std::vector<int>(64, 7));
    CHECK(lend(data, read_only).buffer()() == existing());
    count_into(data);
  }
  std::vector<int> result(64);
  rig.queue.enqueueReadBuffer(existing, CL_TRUE, 0, 64 * sizeof(int), result.data());
  CHECK(result == counting(64));
  CHECK_THROWS_AS((adopt<std::array<int, 3>>(existing, rig.policy)), std::invalid_argument);
  CHECK_THROWS_AS(adopt<int>(cl::Buffer{}, rig.policy), std::invalid_argument);
}

TEST_CASE("a policy has one buffer over any byte of a cl::Buffer", "[cl_buffer]") {
  const cl_buffer_rig<> rig;
  cl::Buffer whole{rig.site.context, CL_MEM_READ_WRITE, 8192};
  const auto half = [&](std::size_t offset) {
    const cl_buffer_region region{offset, 4096};
    return whole.createSubBuffer(0, CL_BUFFER_CREATE_TYPE_REGION, &region);
  };
  {
    const auto all = adopt<int>(whole, rig.policy);
    CHECK_THROWS_AS(adopt<char>(whole, rig.policy), std::invalid_argument);
    CHECK_THROWS_AS(adopt<int>(half(4096), rig.policy), std::invalid_argument);
  }
  const auto lower = adopt<int>(half(0), rig.policy);
  const auto upper = adopt<int>(half(4096), rig.policy);
  CHECK_THROWS_AS(adopt<int>(whole, rig.policy), std::invalid_argument);
  const ints own{8, rig.policy};
  CHECK_THROWS_AS(adopt<char>(lend(own, read_only).buffer(), rig.policy), std::invalid_argument);
}

TEST_CASE("set_arg makes a sub-buffer, or names the way round", "[cl_buffer]") {
  const cl_buffer_rig<> rig;
  const std::size_t aligned =
      rig.site.device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 32;  // In bits.
  auto data = counting_buffer(4 * aligned, rig.policy);
  cl::Kernel kernel{
      build_program(rig.site.context, "kernel void f(global int* d) { d[get_global_id(0)] += 9; }"),
      "f"};
  {
    const auto loan = lend(data, read_write, aligned, 5);
    CHECK(loan.offset() == aligned);
    set_arg(kernel, 0, loan);
    launch(rig.queue, kernel, loan.size());
  }
  CHECK(contents(data) == raised(counting(4 * aligned), aligned, 5, 9));
  const auto odd = lend(data, read_write, 1, 5);
  CHECK_THROWS_WITH(set_arg(kernel, 0, odd), ContainsSubstring("set_arg_with_offset"));
}

TEST_CASE("a buffer is used while kernels on its parts are pending", "[cl_buffer]") {
  const cl_buffer_rig<> rig;
  constexpr std::size_t count = 150;  // More parts than are kept idle.
  auto data = counting_buffer(count + 1, rig.policy);
  auto seen = counting_buffer(count + 1, rig.policy);
  cl::Kernel kernel{
      build_program(rig.site.context, "kernel void f(global int* d, int n) { d[n - 1] += 9; }"),
      "f"};
  for (std::size_t length = 1; length <= count; ++length) {
    {
      const auto loan = lend(data, read_write, 0, length);
      set_arg(kernel, 0, loan);
      REQUIRE(kernel.setArg(1, static_cast<int>(length)) == CL_SUCCESS);
      launch(rig.queue, kernel, 1);
    }
    seam::copy(data, seen);
  }
  CHECK(contents(seen) == raised(counting(count + 1), 0, count, 9));
}

}  // namespace seam::test::cl_buffer_tests
