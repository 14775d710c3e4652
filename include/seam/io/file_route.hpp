#pragma once

namespace seam {

/// How a `file_array` is read and written.
enum class file_route : unsigned char {
  /// Through the page cache.
  cached,
  /// Through the page cache, for one pass over a file that does not fit in it. The system reads
  /// further ahead, and a large write starts for the disk at once.
  sequential,
  /// Reads only, with `O_DIRECT`: less CPU time for data that is not cached, and slower for data
  /// that is.
  direct,
};

}  // namespace seam
