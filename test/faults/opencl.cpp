#include "opencl_rig.hpp"
#include "pad_scenarios.hpp"
#include "waiters.hpp"

namespace faults::on_opencl {

void a_host_range(trial& t, opencl_rig<seam::cl_buffer>& rig) {
  numbers host{};
  std::iota(host.begin(), host.end(), 0);
  {
    auto policy =
        t.step("open", [&] { return seam::cl_buffer{rig.queue, CL_MEM_USE_HOST_PTR, host}; });
    auto data =
        t.step("allocate", [&] { return seam::buffer<int, seam::cl_buffer>{length, policy}; });
    launch(rig, t.step("lend", [&] { return seam::lend(data, seam::read_write); }), rig.queue);
  }
  t.expect(counts_from(host, 1), "the range after its buffer was freed");
}

void two_policies(trial& t, opencl_rig<seam::cl_buffer>& rig) {
  using buffer = seam::buffer<int, seam::cl_buffer>;
  auto plain = t.step("allocate", [&] { return buffer{length, rig.policy()}; });
  auto hidden = t.step("allocate on another queue", [&] {
    return buffer{length, seam::cl_buffer{rig.other_queue(), CL_MEM_HOST_NO_ACCESS}};
  });
  numbers host{};
  std::iota(host.begin(), host.end(), 0);
  t.step("copy in", [&] { seam::copy(host, plain); });
  t.step("copy across", [&] { seam::copy(plain, hidden); });
  launch(rig, t.step("lend", [&] { return seam::lend(hidden, seam::read_write); }),
         rig.other_queue());
  t.step("copy back", [&] { seam::copy(hidden, plain); });
  expect_count(t, plain, 1, "map the result");
}

TEST_CASE("cl_buffer survives every fault", "[cl_buffer]") {
  opencl_rig<seam::cl_buffer> rig;
  sweep_core("cl_buffer", rig);
  sweep_pad("cl_buffer", rig);
  sweep("cl_buffer: existing memory", rig, existing_memory);
  sweep("cl_buffer: the policy's host range", rig, a_host_range);
  sweep("cl_buffer: two policies", rig, two_policies);
}

TEST_CASE("cl_buffer survives every fault on an out-of-order queue", "[cl_buffer]") {
  opencl_rig<seam::cl_buffer> rig{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
  sweep_core("cl_buffer, out of order", rig);
  sweep_pad("cl_buffer, out of order", rig);
}

TEST_CASE("staging through OpenCL survives every fault", "[cl_buffer]") {
  opencl_rig<seam::cl_buffer> rig;
  sweep_staging("cl_buffer", rig);
}

TEST_CASE("coarse-grained cl_svm survives every fault", "[cl_svm]") {
  opencl_rig<seam::cl_svm<>> rig;
  sweep_core("cl_svm", rig);
  sweep_pad("cl_svm", rig);
  standin::settings().nvidia_opencl = true;
  sweep_core("cl_svm, as on NVIDIA", rig);
}

TEST_CASE("fine-grained cl_svm survives every fault", "[cl_svm]") {
  opencl_rig<seam::cl_svm<0, seam::fine>> rig;
  sweep_core("cl_svm, fine", rig);
  sweep_pad("cl_svm, fine", rig);
}

TEST_CASE("when an OpenCL device is lost, every waiter gets the error", "[cl_buffer]") {
  opencl_rig<seam::cl_buffer> rig;
  every_waiter_gets_the_error(rig, [](const cl::CommandQueue& queue) {
    const cl::UserEvent kernel{queue.getInfo<CL_QUEUE_CONTEXT>()};
    const std::vector<cl::Event> list{kernel};
    REQUIRE(queue.enqueueBarrierWithWaitList(&list) == CL_SUCCESS);
    return [kernel] {
      standin::lose_device();
      clSetUserEventStatus(kernel(), CL_COMPLETE);
    };
  });
}

}  // namespace faults::on_opencl
