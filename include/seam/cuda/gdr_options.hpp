#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include <seam/runtime/stream_options.hpp>

namespace seam {

/// Which mappable memory `cuda_gdr` accepts, and how it treats it.
enum class gdr_coherence : unsigned char {
  prefer,              ///< Coherent memory if there is any; otherwise flush and invalidate.
  require,             ///< Throw `unsupported` if there is no coherent memory.
  force_non_coherent,  ///< Flush and invalidate whatever the memory, to test code for other cards.
};

/// Where the elements of a container on `cuda_gdr` live. `mapped` is for data that the host only
/// writes, and it needs coherent memory.
enum class gdr_elements : unsigned char {
  host,    ///< In cached host memory. A loan moves them.
  mapped,  ///< In mapped GPU memory. A loan moves nothing, and every read crosses the bus.
};

/// The sizes in bytes up to which the CPU moves data itself, and beyond which a copy engine does.
struct gdr_limits {
  std::size_t load = 0;   ///< From the GPU, by streaming loads.
  std::size_t store = 0;  ///< To the GPU, by streaming stores.
};

/// The settings of `cuda_gdr`.
struct gdr_options {
  gdr_coherence coherence = gdr_coherence::prefer;  ///< Which memory to accept.
  gdr_elements elements = gdr_elements::host;       ///< Where containers keep their elements.
  std::optional<gdr_limits> limits{};               ///< 8 KiB and 128 KiB if not given.
  stream_options transfers{};                       ///< For what goes through the copy engines.
  /// The Vulkan loader to open. If empty: `SEAM_VULKAN_LOADER`, or else `libvulkan.so.1`.
  std::string vulkan_loader{};
};

}  // namespace seam
