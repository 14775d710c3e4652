#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>

#include <fcntl.h>

#include "cuda/files/file_crew.hpp"
#include "cuda/files/scratch_file.hpp"
#include "cuda/streaming/methods.hpp"

/// What the rows that copy between a file and the GPU share.
namespace seam::bench {

/// The GPU's end of a copy. The baselines use the same memory, through its address.
struct device_end {
  /// Sets it to the noise plus a new addend, which no file holds yet.
  void renew() {
    addend = new_addend();
    fill_on_device(lend(words, overwrite).data(), file_words, addend, gpu.queue());
    gpu.finish();
  }

  [[nodiscard]] bool holds_noise() const {
    return holds_on_device(lend(words, read_only).data(), file_words, 0, gpu.queue());
  }

  word addend = 0;
  cuda_device gpu = open_gpu();
  buffer<word, cuda_device> words{file_words, gpu};
  word* address = lend(words, read_write).data();
};

/// Opens the file, copies all of it one way, and closes it.
using file_pass = std::function<void(const std::string& path, device_end&)>;

/// Sets a pass up, outside the timing.
using file_method = std::function<file_pass()>;

inline file_method read_by_seam(file_route route) {
  return [=] {
    return [=](const std::string& path, device_end& to) {
      seam::copy(file_array<const word>{path, route}, to.words);
    };
  };
}

inline file_method read_by_hand(int flags, std::size_t threads, std::size_t piece_bytes) {
  return [=] {
    const auto readers = std::make_shared<file_crew>(threads, piece_bytes);
    return [=](const std::string& path, device_end& to) {
      readers->upload(descriptor{path, O_RDONLY | flags}, to.address);
    };
  };
}

/// A size as a part of a row's name.
inline std::string size_name(std::size_t bytes) {
  return bytes < (1U << 20U) ? std::to_string(bytes >> 10U) + "KiB"
                             : std::to_string(bytes >> 20U) + "MiB";
}

}  // namespace seam::bench
