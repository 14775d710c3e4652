#pragma once

#include <catch2/catch_test_macros.hpp>
#include <seam/opencl.hpp>

#include "standin/control.hpp"
#include "support/opencl_device.hpp"

namespace faults {

/// A CPU device under the strict layer. Faults are not worth planting on a GPU.
class opencl_device {
 public:
  explicit opencl_device(cl_command_queue_properties properties = 0) {
    if (context()() == nullptr) SKIP("no OpenCL CPU device");
    queue = cl::CommandQueue{context(), properties};
    other_ = cl::CommandQueue{context()};
    if (queue() == nullptr) SKIP("the device has no queue with these properties");
  }

  template <class Loan>
  static void add_one(const Loan& loan, const cl::CommandQueue& on) {
    static const cl::Program program = seam::test::build_program(
        context(), "kernel void add_one(global int* p, ulong at) { ++p[at + get_global_id(0)]; }");
    const cl::Kernel kernel{program, "add_one"};
    if (kernel() == nullptr) return;  // The device is lost.
    seam::set_arg_with_offset(kernel, 0, loan);
    on.enqueueNDRangeKernel(kernel, cl::NullRange, cl::NDRange{loan.size()}, cl::NDRange{1});
  }

  [[nodiscard]] const cl::CommandQueue& other_queue() const { return other_; }

  void settle() const {
    other_.finish();
    queue.finish();
  }

  cl::CommandQueue queue;

 private:
  static const cl::Context& context() {
    static const cl::Context instance{CL_DEVICE_TYPE_CPU};
    return instance;
  }

  standin::scoped_machine machine_{{.latency_us = 1000}};
  cl::CommandQueue other_;
};

template <class B>
struct opencl_rig : opencl_device {
  explicit opencl_rig(cl_command_queue_properties properties = 0) : opencl_device{properties} {
    try {
      static_cast<void>(policy());
    } catch (const seam::unsupported& lack) {
      SKIP(lack.what());
    }
  }

  [[nodiscard]] B policy() const { return B{queue}; }
};

}  // namespace faults
