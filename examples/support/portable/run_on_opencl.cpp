#define CL_HPP_ENABLE_EXCEPTIONS
#include "support/portable/opencl.hpp"
#include "support/portable/run.hpp"

#include "job.hpp"

#include <string>

void seam::examples::run_on_opencl(job& work, std::string_view name, bool gpu_only) try {
  if (name == "cl_svm") {
    return open_and_run(work, name, [&] { return cl_svm<>{open_opencl_queue(gpu_only)}; });
  }
  open_and_run(work, name, [&] { return cl_buffer{open_opencl_queue(gpu_only)}; });
} catch (const cl::Error& failure) {
  throw error{std::string{failure.what()} + " failed with status " + std::to_string(failure.err())};
}
