#include "doctor/examination.hpp"

#include <seam/opencl.hpp>

#include <string>
#include <vector>

namespace seam::examples {
namespace {

std::vector<cl::Device> all_devices() {
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  std::vector<cl::Device> devices;
  for (const cl::Platform& platform : platforms) {
    std::vector<cl::Device> more;
    const cl_int status = platform.getDevices(CL_DEVICE_TYPE_ALL, &more);
    if (status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND) {
      const std::string reason = platform.getInfo<CL_PLATFORM_NAME>() +
                                 " cannot list its devices (status " + std::to_string(status) +
                                 "); check its driver";
      examination::refuse({"cl_buffer", "cl_svm"}, reason.c_str());
    }
    devices.insert(devices.end(), more.begin(), more.end());
  }
  return devices;
}

}  // namespace

void examine_opencl(examination& doctor) {
  const std::vector<cl::Device> devices = all_devices();
  if (devices.empty()) {
    examination::refuse({"cl_buffer", "cl_svm"},
                        "OpenCL has no device; install a driver, such as pocl-opencl-icd");
  }
  for (const cl::Device& device : devices) {
    const cl::CommandQueue queue{cl::Context{device}, device};
    if (queue() == nullptr) {
      const std::string reason = device.getInfo<CL_DEVICE_NAME>() +
                                 " gives no queue; check that it is free and that you may use it";
      examination::refuse({"cl_buffer", "cl_svm"}, reason.c_str());
      continue;
    }
    const auto sub_buffers = [&](const cl_buffer& /*policy*/) {
      return "; set_arg takes offsets that are multiples of " +
             std::to_string(device.getInfo<CL_DEVICE_MEM_BASE_ADDR_ALIGN>() / 8) + " bytes";
    };
    doctor.examine("cl_buffer", [&] { return cl_buffer{queue}; }, sub_buffers);
    doctor.examine("cl_svm", [&] { return cl_svm<>{queue}; });
    doctor.examine("cl_svm<0, fine>", [&] { return cl_svm<0, fine>{queue}; });
    doctor.examine("cl_svm<0, atomics>", [&] { return cl_svm<0, atomics>{queue}; });
  }
}

}  // namespace seam::examples
