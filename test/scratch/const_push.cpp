#include <seam/seam.hpp>

void push(seam::scratchpad<const int, 1, seam::host>& pad) { pad.push(pad.pull_now(0)); }
