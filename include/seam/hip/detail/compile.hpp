#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>

#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

#include <seam/memory/error.hpp>

namespace seam::detail {

inline void check_hiprtc(hiprtcResult code, const char* call, const std::string& log = {}) {
  if (code == HIPRTC_SUCCESS) return;
  if (code == HIPRTC_ERROR_OUT_OF_MEMORY) {
    throw out_of_memory{std::string{call} +
                        " ran out of host memory while compiling hip_unified's kernels for fill "
                        "and copy; free some and try again"};
  }
  throw error{call, code, hiprtcGetErrorString(code),
              "hip_unified cannot compile its kernels for fill and copy; check that HIP's run-time "
              "compiler and device libraries are installed\n" +
                  log};
}

/// The code object of `source`. Without an `option` that names a target, it is the current device.
inline std::string compile_hip(const char* source, const std::string& option = {}) {
  struct destroy_program {
    void operator()(hiprtcProgram program) const noexcept { hiprtcDestroyProgram(&program); }
  };
  hiprtcProgram program = nullptr;
  check_hiprtc(hiprtcCreateProgram(&program, source, "seam.hip", 0, nullptr, nullptr),
               "hiprtcCreateProgram");
  const std::unique_ptr<std::remove_pointer_t<hiprtcProgram>, destroy_program> owner{program};

  const char* options[] = {option.c_str()};
  const hiprtcResult outcome = hiprtcCompileProgram(program, option.empty() ? 0 : 1, options);
  std::size_t size = 0;
  std::string text;
  if (outcome != HIPRTC_SUCCESS && hiprtcGetProgramLogSize(program, &size) == HIPRTC_SUCCESS) {
    text.resize(size);
    hiprtcGetProgramLog(program, text.data());
  }
  check_hiprtc(outcome, "hiprtcCompileProgram", text);

  check_hiprtc(hiprtcGetCodeSize(program, &size), "hiprtcGetCodeSize");
  text.resize(size);
  check_hiprtc(hiprtcGetCode(program, text.data()), "hiprtcGetCode");
  return text;
}

}  // namespace seam::detail
