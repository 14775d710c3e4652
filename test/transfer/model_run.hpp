#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/testing.hpp"
#include "transfer/arrays.hpp"
#include "transfer/model_state.hpp"

namespace seam::test::transfers {

/// The steps of one seed. Each is done to seam's arrays and to the model's, and throws
/// `std::logic_error` if they disagree. No step waits for an earlier copy to get the order right:
/// that is seam's job.
class model_run {
 public:
  model_run(arrays& under_test, std::uint64_t seed) : real_{under_test}, model_{seed} {}

  /// Makes the arrays, takes the steps, and compares every element.
  void run(std::size_t steps);
  [[nodiscard]] const std::string& history() const { return model_.history(); }

 private:
  struct copy_ends {
    place from;
    place to;
  };

  // In model.cpp.
  void any_step();
  void copy(bool asynchronous);
  void copy(const place& from, const place& to, bool asynchronous);
  /// The ends of a copy, unless the ones that were drawn overlap.
  std::optional<copy_ends> any_copy();
  void read();
  void fill();
  void launch_kernel();
  void map(bool asynchronous);
  void free();
  void sync();
  void capture();
  void stall_queue();
  void wait();
  /// Makes a few copies between other arrays.
  void work_beside(std::size_t array);

  // In model_scattered.cpp.
  void batch();
  void move_blocks();
  void swap_beside_kernel();

  // In model_failures.cpp.
  void fail_in_batch();
  void fail_to_read();
  void fail_to_write();
  void meet_failure(pending_copy& failed, const place& spoiled);
  void use_blocking(const place& part);
  void repair(const place& spoiled);

  static void expect_equal(const std::vector<int>& got, const std::vector<int>& expected) {
    if (got != expected) throw std::logic_error{difference(got, expected)};
  }

  arrays& real_;
  model_state model_;
  std::vector<pending_copy> pending_;
  std::optional<stall> stall_;
};

}  // namespace seam::test::transfers
