#pragma once

#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

#include <seam/hip/hip_api.hpp>
#include <seam/hip/hip_options.hpp>
#include <seam/memory/error.hpp>

namespace seam::detail {

/// The answer to a wish for zero-copy.
struct hip_mode {
  bool aliases = false;
  const char* reason = "";

  static hip_mode decide(zero_copy wish, const hip_api::place& place) {
    if (wish == zero_copy::environment) wish = wish_of_environment();
    if (wish == zero_copy::off) {
      return {false, "zero-copy is off; zero_copy::prefer or SEAM_HIP_ZEROCOPY=1 asks for it"};
    }
    const char* const obstacle = obstacle_on(place);
    if (obstacle == nullptr) {
      return {true, "it was asked for, and the device is integrated and reaches pageable memory"};
    }
    if (wish == zero_copy::require) {
      throw unsupported{std::string{"hip_unified cannot grant zero_copy::require on device "} +
                        std::to_string(place.device) + ": " + obstacle +
                        "; zero_copy::prefer replicates instead"};
    }
    return {false, obstacle};
  }

 private:
  static zero_copy wish_of_environment() {
    const char* const set = std::getenv("SEAM_HIP_ZEROCOPY");
    const std::string_view value = set != nullptr ? set : "";
    if (value.empty() || value == "0") return zero_copy::off;
    if (value == "1") return zero_copy::prefer;
    throw std::invalid_argument{"SEAM_HIP_ZEROCOPY is \"" + std::string{value} +
                                "\"; set it to 1 or 0"};
  }

  static const char* obstacle_on(const hip_api::place& place) {
    if (!hip_api::has(place, hipDeviceAttributeIntegrated)) {
      return "zero-copy needs an integrated device, and HIP does not report this one as integrated "
             "(on an AMD APU, use ROCm 6.2 or later)";
    }
    if (!hip_api::has(place, hipDeviceAttributePageableMemoryAccess)) {
      return "zero-copy needs pageable memory access, which is off (on an MI300A, set HSA_XNACK=1)";
    }
    return nullptr;
  }
};

}  // namespace seam::detail
