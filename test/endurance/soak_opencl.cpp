#include "endurance/soak.hpp"
#include "support/opencl_rig.hpp"

namespace seam::test::soak {

const source on_opencl{[](std::vector<workload>& workloads) {
  add<cl_buffer_rig<>>(workloads, "cl_buffer", opencl_device);
  add<cl_svm_rig<>>(workloads, "cl_svm", [] {
    const cl::Device device = opencl_device();
    return cl_svm<>{cl::CommandQueue{cl::Context{device}, device}};
  });
}};

}  // namespace seam::test::soak
