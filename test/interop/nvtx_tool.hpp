#pragma once

#include <string>
#include <vector>

namespace seam::test::nvtx {

/// The ranges begun on any thread since the last call, as in "seam/map 4096/wait for device": the
/// domain, then each range that is open on that thread, with its payload.
std::vector<std::string> take_ranges();

/// How many have begun and not ended.
int open_ranges();

}  // namespace seam::test::nvtx
