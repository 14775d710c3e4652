#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <seam/io/safetensors/checkpoint.hpp>
#include <seam/io/safetensors/checkpoint_writer.hpp>

#include "array.hpp"
#include "tensor.hpp"

// Checkpoints in the module's own terms. Nothing here touches Python.
namespace seam::python {

/// `_core.Checkpoint`. Once a GPU has read its files by the mapped route, closing them waits for
/// that GPU. So that is left to the reaper, and any thread may close it or drop it at any time.
class open_checkpoint {
 public:
  open_checkpoint(const std::string& path, const checkpoint_options& options)
      : files_{checkpoint{path, options}} {}
  open_checkpoint(const open_checkpoint&) = delete;
  open_checkpoint& operator=(const open_checkpoint&) = delete;
  ~open_checkpoint();

  [[nodiscard]] const checkpoint& files() const noexcept { return *files_; }

  /// Call it before each copy from the files.
  /// @throws std::invalid_argument if it is closed.
  void prepare_copy_to(DLDevice target);

  /// The copies that have started still finish.
  void close();

 private:
  std::optional<checkpoint> files_;  // Empty only in the destructor.
  std::mutex mutex_;                 // Guards the rest.
  std::optional<DLDevice> pinned_for_;
  bool closed_ = false;
};

/// `_core.Stored`: a tensor of a checkpoint, or a part of one.
struct stored_array {
  std::shared_ptr<open_checkpoint> owner;  // First, so that it has the last handles of the files.
  stored_tensor elements;

  /// Its type and shape, with no address.
  [[nodiscard]] array layout() const;

  /// The source of a copy to that device.
  /// @throws std::invalid_argument if the checkpoint is closed.
  [[nodiscard]] const stored_tensor& source_for(DLDevice target) const {
    owner->prepare_copy_to(target);
    return elements;
  }
};

/// New tensors on the device, in the same order.
std::vector<tensor> load_stored(std::span<const stored_array* const> wanted, DLDevice device);

struct named_source {
  std::string name;
  array layout;
  const stored_array* stored = nullptr;  ///< If it has no address.
};

/// @throws wrong_type if the format lacks a tensor's type; what `checkpoint_writer` throws.
void save_arrays(std::span<const named_source> tensors, const std::string& path,
                 const save_options& options);

}  // namespace seam::python
