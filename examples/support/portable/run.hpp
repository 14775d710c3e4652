#pragma once

#include "support/command_line.hpp"

#include <seam/seam.hpp>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>

namespace seam::examples {

/// What an example does. Its `job.hpp` defines it, with `template <backend B> void run(const B&)`.
struct job;

/// A policy could not be opened, so the job has not begun.
struct cannot_open : unsupported {
  using unsupported::unsupported;
};

// One source file for each API, because their headers and compilers do not mix.
void run_on_opencl(job& work, std::string_view name, bool gpu_only);
void run_on_cuda(job& work, std::string_view name);
void run_on_hip(job& work);

/// Says on standard error what `open()` gives, and runs the job on it.
template <class Job, class Open>
void open_and_run(Job& work, std::string_view name, Open open) {
  const auto policy = [&] {
    try {
      return open();
    } catch (const unsupported& reason) {
      throw cannot_open{std::string{name} + " is not usable: " + reason.what()};
    }
  }();
  const backend_info info = policy.info();
  std::fprintf(stderr, "backend  %s\ndevice   %s\nmode     %s: %s\n", info.name.c_str(),
               info.device.c_str(), info.mode.c_str(), info.reason.c_str());
  work.run(policy);
}

inline constexpr const char* backend_names =
    "host, cl_buffer, cl_svm, cuda_gdr, cuda_device, cuda_pinned, hip_unified";

/// Adds `--backend`, whose value is for `run_on`.
inline void add_backend_option(command_line& line, std::string& backend) {
  line.add("--backend", "NAME", std::string{backend_names} + ";\ndefault: a GPU if there is one",
           [&backend](const std::string& name) { backend = name; });
}

/// Runs the job on the policy of that name.
/// @throws cannot_open, std::invalid_argument, and what the job throws.
template <class Job>
void run_named(Job& work, std::string_view name, [[maybe_unused]] bool gpu_only = false) {
  const char* missing = nullptr;
  if (name == "host") return open_and_run(work, name, [] { return host{}; });
  if (name == "cl_buffer" || name == "cl_svm") {
#ifdef SEAM_WITH_OPENCL
    return run_on_opencl(work, name, gpu_only);
#endif
    missing = "OpenCL";
  } else if (name == "cuda_gdr" || name == "cuda_device" || name == "cuda_pinned") {
#ifdef SEAM_WITH_NVCC
    return run_on_cuda(work, name);
#endif
    missing = "nvcc";
  } else if (name == "hip_unified") {
#ifdef SEAM_WITH_HIP
    return run_on_hip(work);
#endif
    missing = "HIP";
  } else {
    throw std::invalid_argument{"there is no backend '" + std::string{name} + "'; choose from " +
                                backend_names};
  }
  throw cannot_open{std::string{name} + " is not usable: this program was built without " +
                    missing + "; install it and build again"};
}

/// Like `run_named`. An empty name prefers a GPU, then any OpenCL device, then the host.
template <class Job>
void run_on(Job& work, std::string_view name) {
  if (!name.empty()) return run_named(work, name);
  const auto ran = [&](std::string_view candidate, bool gpu_only) {
    try {
      run_named(work, candidate, gpu_only);
      return true;
    } catch (const cannot_open&) {
      return false;
    }
  };
  for (const char* candidate : {"cuda_gdr", "cuda_device", "hip_unified", "cl_buffer"}) {
    if (ran(candidate, true)) return;
  }
  std::fputs("No GPU is usable; --backend NAME says why.\n", stderr);
  if (!ran("cl_buffer", false)) run_named(work, "host");
}

}  // namespace seam::examples
