#include "doctor/examination.hpp"

#include <seam/hip.hpp>

void seam::examples::examine_hip(examination& doctor) {
  // With no device, opening the first makes the policy give its reason.
  int count = 0;
  if (hipGetDeviceCount(&count) != hipSuccess || count == 0) count = 1;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    doctor.examine("hip_unified", [&] { return hip_unified::on_device(ordinal); });
    doctor.examine("hip_unified, zero-copy", [&] {
      return hip_unified::on_device(ordinal, {.sharing = zero_copy::require});
    });
  }
}
