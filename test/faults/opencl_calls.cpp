// Promises about which driver calls are made, which only a counting layer can check.
#include <catch2/matchers/catch_matchers_string.hpp>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "opencl_rig.hpp"

namespace faults::opencl_calls {

using Catch::Matchers::ContainsSubstring;
using seam::overwrite;
using seam::read_only;
using seam::read_write;
using fine_svm = seam::cl_svm<0, seam::fine>;

constexpr const char* maps = "clEnqueueMapBuffer|clEnqueueSVMMap";
constexpr const char* unmaps = "clEnqueueUnmapMemObject|clEnqueueSVMUnmap";

template <class B>
void repeated_loans_are_free() {
  const opencl_rig<B> rig;
  seam::buffer<int, B> data{64, rig.policy()};
  seam::fill(data, 0);
  static_cast<void>(data.map(read_only));
  const auto once = [&] {
    standin::reset_calls();
    auto loan = seam::lend(data, read_write);
    const std::size_t to_begin = standin::calls();
    rig.add_one(loan, rig.queue);
    standin::reset_calls();
    loan.give_back();
    return to_begin + standin::calls();
  };
  once();  // The first loan after a map may get a fence.
  for (int i = 0; i < 100; ++i) REQUIRE(once() == 0);
  CHECK(data.map(read_only)[63] == 101);
}

TEST_CASE("lending a buffer again and again makes no driver call", "[calls]") {
  repeated_loans_are_free<seam::cl_buffer>();
  repeated_loans_are_free<seam::cl_svm<>>();
}

template <class B>
void nothing_is_free() {
  const opencl_rig<B> rig;
  const B policy = rig.policy();
  seam::buffer<int, B> full{4, policy};
  standin::reset_calls();
  {
    seam::buffer<int, B> data{0, policy};
    seam::vector<int, B> vector(policy);
    CHECK(data.map(read_write).empty());
    CHECK(data.try_map(overwrite).has_value());
    CHECK(full.map(read_write, 4, 0).empty());
    CHECK(seam::lend(data, read_write).empty());
    CHECK(seam::lend(full, read_write, 2, 0).empty());
    CHECK(seam::lend(vector, read_write).empty());
    seam::copy(vector, data);
    seam::copy(data, full.slice(1, 0));
    seam::fill(data, 1);
    vector.get_allocator().deallocate(vector.get_allocator().allocate(0), 0);
  }
  INFO(standin::call_summary());
  CHECK(standin::calls() == 0);
}

TEST_CASE("zero elements make no driver call", "[calls]") {
  nothing_is_free<seam::cl_buffer>();
  nothing_is_free<seam::cl_svm<>>();
}

TEST_CASE("fine-grained guards make no map call", "[calls]") {
  const opencl_rig<fine_svm> rig;
  standin::reset_calls();
  {
    seam::buffer<int, fine_svm> data{1, rig.policy()};
    seam::vector<int, fine_svm> vector(1, 5, data.policy());
    data.map(overwrite)[0] = 1;
    rig.add_one(seam::lend(data, read_write), rig.queue);
    rig.add_one(seam::lend(vector, read_write), rig.queue);
    CHECK(data.map(read_only)[0] + vector[0] == 8);
  }
  CHECK(standin::calls(maps) + standin::calls(unmaps) == 0);
}

template <class B>
void maps_equal_unmaps() {
  const opencl_rig<B> rig;
  standin::reset_calls();
  {
    seam::buffer<int, B> data{8, rig.policy()};
    seam::vector<int, B> vector(4, data.policy());
    const auto unwind = [&] {
      const auto host = data.map(overwrite, 0, 1);
      host[0] = 7;
      const auto loan = seam::lend(vector, read_write);
      rig.add_one(loan, rig.queue);
      throw std::logic_error{"through live guards"};
    };
    CHECK_THROWS_AS(unwind(), std::logic_error);
    CHECK(vector[3] == 1);

    auto first = data.map(read_write, 0, 2);
    auto second = std::move(first);
    CHECK(second[0] == 7);
    second = data.map(read_write, 2, 2);
    std::vector<seam::mapped_span<const int>> readers;
    readers.emplace_back(std::move(second));
    for (int i = 0; i < 3; ++i) readers.push_back(data.map(read_only, 4 + i, 1));
    auto loan = seam::lend(vector, read_only);
    const auto moved = std::move(loan);
    CHECK(standin::live_handles("cl_mapping") == 4);
  }
  CHECK(standin::calls(maps) == 9);
  CHECK(standin::calls(unmaps) == standin::calls(maps));
}

TEST_CASE("maps equal unmaps when guards move or exceptions pass through them", "[calls]") {
  maps_equal_unmaps<seam::cl_buffer>();
  maps_equal_unmaps<seam::cl_svm<>>();
}

TEST_CASE("an unmap that was enqueued is not repeated when the device is then lost", "[calls]") {
  const opencl_rig<seam::cl_buffer> rig;
  seam::buffer<int, seam::cl_buffer> data{4, rig.policy()};
  static int reports = 0;
  const auto handler = seam::set_error_handler([](const std::exception&) noexcept { ++reports; });
  {
    const auto host = data.map(overwrite);
    standin::reset_calls();
    standin::lose_device_at_call(2);
  }
  seam::set_error_handler(handler);
  CHECK(standin::calls(unmaps) == 1);
  CHECK(reports == 1);
}

TEST_CASE("one null from clSVMAlloc is not taken for exhaustion", "[calls]") {
  const opencl_rig<seam::cl_svm<>> rig;
  const auto policy = rig.policy();
  standin::reset_calls();
  standin::fail_call(1, "clSVMAlloc");
  CHECK(seam::buffer<int, seam::cl_svm<>>{4, policy}.size() == 4);
  CHECK(standin::calls("clSVMAlloc") == 2);
}

TEST_CASE("on NVIDIA's runtime an SVM fill avoids the call that leaks", "[calls]") {
  using padded_svm = seam::cl_svm<4096>;
  const opencl_rig<padded_svm> rig;
  standin::settings().nvidia_opencl = true;
  standin::reset_calls();
  seam::buffer<int, padded_svm> data{4, rig.policy()};
  seam::fill(data, 1);
  seam::fill(data.slice(1, 2), 2);
  CHECK(standin::calls("clEnqueueFillBuffer") == 2);
  CHECK(standin::live_handles("cl_mem") == 0);
  {
    const auto loan = seam::lend(data, read_write, 2, 2);
    auto wrapped = seam::buffer<int, padded_svm>::wrap(loan.data(), 2, rig.policy());
    seam::fill(wrapped, 3);
  }
  std::vector<int> found(4);
  seam::copy(data, found);
  CHECK(found == std::vector{1, 2, 3, 3});
  CHECK(standin::calls("clEnqueueSVMMemFill") == 0);
}

TEST_CASE("no SVM allocation overlaps a free, even of another policy", "[calls]") {
  const opencl_rig<seam::cl_svm<>> rig;
  standin::settings().nvidia_opencl = true;
  const auto churn = [](const seam::cl_svm<>& policy) {
    for (int round = 0; round < 100; ++round) {
      const seam::buffer<int, seam::cl_svm<>> data{4, policy};
    }
  };
  {
    const std::jthread other{churn, rig.policy()};
    churn(rig.policy());
  }
  CHECK(standin::take_violations().empty());
}

TEST_CASE("cl_svm names the capability that a device lacks", "[calls]") {
  const opencl_rig<seam::cl_svm<>> rig;
  standin::settings().svm_capabilities = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  CHECK_THROWS_WITH(fine_svm{rig.queue}, ContainsSubstring("FINE_GRAIN_BUFFER"));
  standin::settings().svm_capabilities = 0;
  CHECK_THROWS_AS(rig.policy(), seam::unsupported);
}

// OpenCL leaves the use of a buffer beside that of its sub-buffer undefined.
TEST_CASE("every partial loan is passed as a sub-buffer, and no whole one", "[calls]") {
  const opencl_rig<seam::cl_buffer> rig;
  const cl::Kernel kernel{seam::test::build_program(rig.queue.getInfo<CL_QUEUE_CONTEXT>(),
                                                    "kernel void f(global int* d) {}"),
                          "f"};
  seam::vector<int, seam::cl_buffer> values(64, rig.policy());
  values.reserve(100);
  const auto sub_buffers = [&](std::size_t count) {
    const auto loan = seam::lend(values, read_write, 0, count);
    standin::reset_calls();
    seam::set_arg(kernel, 0, loan);
    return standin::calls("clCreateSubBuffer");
  };
  CHECK(sub_buffers(63) == 1);
  CHECK(sub_buffers(64) == 0);
}

TEST_CASE("sub-buffers are used again, few are kept, and all end with their buffer", "[calls]") {
  const opencl_rig<seam::cl_buffer> rig;
  const cl::Kernel kernel{seam::test::build_program(rig.queue.getInfo<CL_QUEUE_CONTEXT>(),
                                                    "kernel void f(global int* d) {}"),
                          "f"};
  const auto policy = rig.policy();
  const long before = standin::live_handles("cl_mem");
  {
    seam::buffer<int, seam::cl_buffer> data{1000, policy};
    const auto pass = [&](std::size_t count) {
      const auto loan = seam::lend(data, read_write, 0, count);
      seam::set_arg(kernel, 0, loan);
    };
    standin::reset_calls();
    for (int round = 0; round < 10; ++round) pass(5);
    CHECK(standin::calls("clCreateSubBuffer") == 1);
    for (std::size_t count = 1; count < 1000; ++count) {
      pass(count);
      policy.finish();
    }
    CHECK(standin::live_handles("cl_mem") - before <= 1 + 128);
  }
  CHECK(standin::live_handles("cl_mem") == before);
}

TEST_CASE("a fence that is found complete is also waited for", "[calls]") {
  const opencl_rig<seam::cl_buffer> rig;
  const cl::Event fence = rig.policy().driver().record();
  rig.queue.finish();
  standin::reset_calls();
  CHECK(seam::cl_buffer::driver_type::reached(fence));
  CHECK(standin::calls("clWaitForEvents") == 1);
}

}  // namespace faults::opencl_calls
