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
  /// that is. A read that is not aligned to 4 KiB goes through an aligned buffer. A file system
  /// that refuses `O_DIRECT`, at the open or at a read, gives `unsupported`.
  direct,
  /// Reads only: a CUDA or HIP device takes large copies straight from the page cache, with almost
  /// no CPU time. Those pages stay pinned, and unpinning them waits for all work on the device.
  mapped,
};

}  // namespace seam
