#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <seam/seam.hpp>

#include "transfer/place.hpp"

namespace seam::test::transfers {

/// Numbered arrays of `int`, and what seam can do to them. It hides the policy's type, so that the
/// matrix and the model are compiled only once. `arrays_of` implements it.
class arrays {
 public:
  static constexpr std::size_t most = 10;
  using action = std::function<void()>;

  arrays() = default;
  arrays(const arrays&) = delete;
  arrays& operator=(const arrays&) = delete;
  virtual ~arrays() = default;

  /// Frees the array of that number, and makes a new one.
  virtual void replace(std::size_t array, holder of, const std::vector<int>& values) = 0;
  /// The elements, found without `copy`. A buffer is mapped, and a file is read by the system.
  [[nodiscard]] virtual std::vector<int> inspect(std::size_t array) = 0;

  virtual void copy(const place& from, const place& to) = 0;
  [[nodiscard]] virtual pending_copy copy_async(const place& from, const place& to) = 0;
  /// Adds a copy to the batch, and calls `then` while the loans of its ends, if any, are held.
  virtual void add_to_batch(copy_batch& batch, const place& from, const place& to,
                            const action& then) = 0;
  /// Blocking copies with a vector of the caller's.
  [[nodiscard]] virtual std::vector<int> read(const place& from) = 0;
  virtual void write(const std::vector<int>& values, const place& to) = 0;
  virtual void fill(const place& to, int value) = 0;
  virtual void sync(std::size_t file) = 0;
  virtual void close(std::size_t file) = 0;

  /// Whether a part of an array can be used while another is lent.
  [[nodiscard]] virtual bool splittable() const = 0;
  /// Lends only a slice or some blocks, calls `meanwhile`, and then adds `amount` with kernels.
  virtual void add(const place& part, int amount, const action& meanwhile) = 0;
  /// Records that kernel on a `holder::buffer`, and gives the graph's launch. It is empty on a
  /// policy that has no graphs.
  [[nodiscard]] virtual action capture_add(const place& slice, int amount) = 0;

  /// Maps a slice of a buffer, calls `meanwhile`, and then gives the elements to `use`.
  virtual void map(const place& slice, bool asynchronous, const action& meanwhile,
                   const std::function<void(std::span<int>)>& use) = 0;

  /// For a `stall` of the policy's queue. If there is no queue, the result does nothing.
  [[nodiscard]] virtual action hold() = 0;
};

/// Copies between every two kinds of end, with `copy`, `copy_async` and a `copy_batch`.
void check_every_pair(arrays& under_test);

/// Takes random steps, and compares the outcome with that on plain vectors.
void check_against_model(arrays& under_test);

}  // namespace seam::test::transfers
