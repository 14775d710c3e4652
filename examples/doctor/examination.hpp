#pragma once

#include <seam/seam.hpp>

#include <cstdio>
#include <exception>
#include <initializer_list>
#include <stdexcept>
#include <string>
#include <vector>

namespace seam::examples {

/// Prints a verdict for each policy that it is shown.
class examination {
 public:
  /// `open()` gives the policy, and `limits(policy)` what there is to add to its own description.
  template <class Open, class Limits>
  void examine(const std::string& name, Open open, Limits limits) {
    try {
      const auto policy = open();
      try_out(policy);
      const backend_info info = policy.info();
      std::printf("%s: usable\n  device  %s\n  mode    %s: %s\n  limits  %s%s\n", name.c_str(),
                  info.device.c_str(), info.mode.c_str(), info.reason.c_str(),
                  largest(info.max_allocation).c_str(), std::string{limits(policy)}.c_str());
    } catch (const unsupported& lack) {
      refuse({name.c_str()}, lack.what());
    } catch (const std::exception& failure) {
      std::printf("%s: broken\n  reason  %s\n", name.c_str(), failure.what());
      broken_ = true;
    }
  }

  template <class Open>
  void examine(const std::string& name, Open open) {
    examine(name, open, [](const auto& /*policy*/) { return ""; });
  }

  /// `reason` ends with the remedy, as the library's own messages do.
  static void refuse(std::initializer_list<const char*> names, const char* reason) {
    for (const char* name : names) std::printf("%s: not usable\n  reason  %s\n", name, reason);
  }

  /// Whether a policy that the machine supports has failed.
  [[nodiscard]] bool found_damage() const { return broken_; }

  static std::string mebibytes(std::size_t bytes) { return std::to_string(bytes >> 20U) + " MiB"; }

 private:
  static std::string largest(std::size_t bytes) {
    return "allocations up to " + (bytes != 0 ? mebibytes(bytes) : "the host's free memory");
  }

  /// A driver may open and then fail at the first use, so data goes there and back.
  template <backend B>
  static void try_out(const B& policy) {
    buffer<int, B> data{1024, policy};
    vector<int, B> result(data.size(), policy);
    seam::fill(data, 7);
    data.map(overwrite, 1, 1)[0] = 8;
    seam::copy(data, lend(result, overwrite));
    if (result[0] != 7 || result[1] != 8 || result.back() != 7) {
      throw std::runtime_error{"data came back wrong from the device; update its driver"};
    }
  }

  bool broken_ = false;
};

// One source file for each API, because their headers do not mix.
void examine_opencl(examination& doctor);
void examine_cuda(examination& doctor);
void examine_hip(examination& doctor);

}  // namespace seam::examples
