// Preloaded into a program, this makes the mistake that SEAM_TEST_SPOIL names in the program's
// place. The real runtime then refuses the call.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>

#include <array>
#include <cstddef>
#include <cstdlib>
#include <string_view>

namespace {

bool spoils(std::string_view what) {
  const char* chosen = std::getenv("SEAM_TEST_SPOIL");
  return chosen != nullptr && chosen == what;
}

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/// "launch": a work-group size that does not divide the range.
cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const std::size_t* offset, const std::size_t* range,
                              const std::size_t* group, cl_uint waits, const cl_event* wait_list,
                              cl_event* done) {
  const std::array<std::size_t, 3> misfit{range[0] + 1, 1, 1};
  return real<decltype(clEnqueueNDRangeKernel)>("clEnqueueNDRangeKernel")(
      queue, kernel, rank, offset, range, spoils("launch") ? misfit.data() : group, waits,
      wait_list, done);
}

/// "build": a name in the kernel's text that the compiler does not know.
cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
  return real<decltype(clBuildProgram)>("clBuildProgram")(
      program, count, devices, spoils("build") ? "-Dvoid=misspelt_type" : options, notify, data);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
