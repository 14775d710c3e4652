#pragma once

#include <cstddef>
#include <list>
#include <span>
#include <vector>

#include "cuda/spilling/kernels.hpp"

/// The baselines of the spilling rows. They use nothing of the library.
namespace seam::bench {

/// All of the model in pinned memory: the noise plus `addend`. It lasts as long as the program.
struct pinned_model {
  static pinned_model& shared();

  std::span<word> words;
  word addend = 0;
};

/// Streams every part through the GPU on every pass. Each lane is a stream with room for one part,
/// which it uploads, computes and, if that changed it, downloads.
class streamed_by_hand {
 public:
  streamed_by_hand(std::vector<model_part> parts, std::size_t lanes);
  void pass(action what);

  model_kernels kernels;

 private:
  std::vector<model_part> parts_;
  std::vector<device_words> slots_;
  std::vector<owned_stream> streams_;
};

/// Keeps the most recently used half of equal parts on the GPU.
class least_recently_used {
 public:
  explicit least_recently_used(std::size_t parts);
  void read(std::span<const std::size_t> indices);

  model_kernels kernels;
  std::size_t bytes_in = 0;  ///< By the last `read`.

 private:
  struct slot {
    word* memory;
    std::size_t index;
  };

  std::vector<model_part> parts_;
  device_words memory_{raw_device<word>(model_words / 2)};
  std::list<slot> slots_;  // The least recently used first.
  owned_stream stream_{raw_stream()};
};

/// Every part in device memory of its own.
class resident_by_hand {
 public:
  resident_by_hand();
  void pass(action what);
  /// Copies all to pinned memory and back. `frees` gives up the device's memory in between.
  void out_and_back(bool frees);

  model_kernels kernels;

 private:
  std::vector<model_part> parts_ = mixed_parts();
  std::vector<device_words> memory_;
  owned_stream stream_{raw_stream()};
  word addend_ = 0;
};

}  // namespace seam::bench
