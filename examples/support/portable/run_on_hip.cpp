#include "support/portable/hip.hpp"
#include "support/portable/run.hpp"

#include "job.hpp"

void seam::examples::run_on_hip(job& work) {
  open_and_run(work, "hip_unified", [] { return hip_unified::on_device(0); });
}
