#include <seam/opencl.hpp>

#include <catch2/catch_template_test_macros.hpp>

#include "support/block_cases.hpp"
#include "support/opencl_rig.hpp"

namespace cl_block_tests {
using namespace seam;
using namespace seam::test::blocks;
using detail::cl_link;

/// Keeps the kernel between the test cases, because a build is slow.
const test::opencl_queue& shared_queue() {
  static const auto* const queue = new test::opencl_queue;
  [[maybe_unused]] static const auto* const keeper = new detail::cl_endpoint{queue->queue};
  return *queue;
}

template <class B, class... Args>
B open(const test::opencl_queue& on, Args... args) {
  return on.open<B>(pointer_backend<B> ? "cl_svm" : "cl_buffer", args...);
}

template <class B>
detail::cl_endpoint endpoint_of(const B& policy) {
  return detail::internals::of(default_engine(policy)).endpoint();
}

TEMPLATE_TEST_CASE("OpenCL copies scattered blocks", "[blocks]", cl_buffer, cl_svm<>) {
  STATIC_CHECK_FALSE(cl_link::kernels_reach_host);
  const auto& on = shared_queue();
  const auto policy = open<TestType>(on);
  const auto all = shapes(on.site.simulated);
  SECTION("across the link") { check_link<cl_link>(policy.driver(), endpoint_of(policy), all); }
  SECTION("within the device") {
    check_hook(policy.driver(), policy.driver(), all);
    check_hook_in_place(policy.driver());
  }
  SECTION("by plain copies where the memory's flags keep kernels out") {
    for (const cl_mem_flags flags :
         {cl_mem_flags{CL_MEM_READ_ONLY}, cl_mem_flags{CL_MEM_WRITE_ONLY}}) {
      const auto closed = open<TestType>(on, flags);
      raw_memory memory{closed.driver(), bytes(1)};
      CHECK(endpoint_of(closed).cannot_copy_blocks(memory.template address<cl_link>()) != nullptr);
      check_link<cl_link>(closed.driver(), endpoint_of(closed), {{7, 33, 3, 5}});
      check_hook(closed.driver(), policy.driver(), {{7, 33, 3, 5}}, flags == CL_MEM_WRITE_ONLY);
      check_hook(policy.driver(), closed.driver(), {{7, 33, 3, 5}}, flags == CL_MEM_READ_ONLY);
    }
  }
}

TEST_CASE("OpenCL copies blocks between a buffer and SVM on two queues", "[blocks]") {
  const auto buffers = open<cl_buffer>(shared_queue());
  const auto svm = open<cl_svm<>>(test::opencl_queue{});
  check_hook(buffers.driver(), svm.driver(), shapes(true));
  check_hook(svm.driver(), buffers.driver(), shapes(true));
}

TEST_CASE("OpenCL copies more blocks than one launch takes", "[blocks]") {
  if (shared_queue().site.simulated) SKIP("Oclgrind is too slow for a million blocks");
  const auto policy = open<cl_buffer>(shared_queue());
  const trial data{{1, (1 << 20) + 5}, true, false};
  check_on_link<cl_link>(policy.driver(), endpoint_of(policy), true, data,
                         [&](cl_link& link, const cl_link::address& at, std::byte* host) {
                           link.copy_blocks(at, host, data.copy());
                         });
}

}  // namespace cl_block_tests
