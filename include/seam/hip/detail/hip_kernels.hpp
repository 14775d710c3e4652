#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

#include <hip/hip_runtime_api.h>

#include <seam/hip/detail/check.hpp>
#include <seam/hip/detail/compile.hpp>
#include <seam/hip/detail/kernel_source.hpp>
#include <seam/hip/hip_api.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/shape/box_copy.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// Fill and copy as kernels, because the runtime's own calls refuse `malloc` memory or treat it as
/// the host's. Every member needs a scope.
class hip_kernels {
 public:
  explicit hip_kernels(const hip_api::place& place) {
    const std::string code = compile_hip(hip_kernel_source);
    hipModule_t loaded = nullptr;
    check_hip(hipModuleLoadData(&loaded, code.data()), "hipModuleLoadData");
    module_ = {place, loaded};
    check_hip(hipModuleGetFunction(&copy_, loaded, "seam_copy"), "hipModuleGetFunction");
    check_hip(hipModuleGetFunction(&copy_box_, loaded, "seam_copy_box"), "hipModuleGetFunction");
    check_hip(hipModuleGetFunction(&fill_, loaded, "seam_fill"), "hipModuleGetFunction");
  }

  void copy(std::byte* to, const std::byte* from, std::size_t bytes, hipStream_t stream) const {
    launch(copy_, bytes, stream, to, from, bytes);
  }

  void copy(std::byte* to, const std::byte* from, const box_copy& box, hipStream_t stream) const {
    if (box.rows == 1)
      return copy(to + box.to.offset, from + box.from.offset, box.row_bytes, stream);
    launch(copy_box_, box.bytes(), stream, to, from, box);
  }

  /// `bytes` is a multiple of the pattern's size.
  void fill(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern,
            hipStream_t stream) const {
    const std::size_t period = pattern.size();
    for (std::size_t done = 0; done < period; done += pattern_piece::capacity) {
      const std::size_t width = std::min(period - done, pattern_piece::capacity);
      pattern_piece piece{};
      std::memcpy(piece.bytes, pattern.data() + done, width);
      launch(fill_, bytes, stream, to + done, bytes / period, period, width, piece);
    }
  }

 private:
  static void unload(hipModule_t module) { check_hip(hipModuleUnload(module), "hipModuleUnload"); }

  template <class... Args>
  static void launch(hipFunction_t kernel, std::size_t bytes, hipStream_t stream, Args... args) {
    constexpr unsigned threads = pattern_piece::capacity;  // A block covers the widest piece.
    constexpr std::size_t most_blocks = 4096;
    const std::size_t wanted = bytes / (threads * 16) + 1;
    const auto blocks = static_cast<unsigned>(std::min(wanted, most_blocks));
    void* addresses[] = {&args...};
    check_hip(
        hipModuleLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, 0, stream, addresses, nullptr),
        "hipModuleLaunchKernel");
  }

  api_handle<hip_api, hipModule_t, &unload, true> module_;
  hipFunction_t copy_ = nullptr;
  hipFunction_t copy_box_ = nullptr;
  hipFunction_t fill_ = nullptr;
};

}  // namespace seam::detail
