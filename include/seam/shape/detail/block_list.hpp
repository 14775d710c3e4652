#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <seam/shape/size.hpp>

namespace seam::detail {

/// Some of the equal blocks of an array, by number: in the user's order for copying them, and as a
/// set for finding conflicts. Time and memory follow the length of the list, not that of the array.
class block_list : public std::enable_shared_from_this<block_list> {
 public:
  /// `indices` is not empty, and the array has `blocks` whole blocks.
  /// @throws std::out_of_range, with the position of the first index that names none of them.
  template <integer I>
  block_list(std::span<const I> indices, std::size_t block_bytes, std::size_t blocks)
      : block_bytes_{block_bytes}, numbers_(indices.begin(), indices.end()) {
    find_bounds_and_runs();
    // A negative index has become a number that no array reaches.
    if (highest_ >= blocks) {
      std::size_t position = 0;
      while (numbers_[position] < blocks) ++position;
      throw_outside(std::to_string(+indices[position]), position, blocks);
    }
    if (runs_ == 1) return;
    constexpr std::size_t most_words_per_index = 4;
    (highest_ - lowest_) / 64 < most_words_per_index* numbers_.size() ? set_bits() : sort();
  }

  [[nodiscard]] std::span<const std::uint64_t> numbers() const noexcept { return numbers_; }
  [[nodiscard]] std::size_t block_bytes() const noexcept { return block_bytes_; }
  /// How many stretches of consecutive numbers the list has.
  [[nodiscard]] std::size_t runs() const noexcept { return runs_; }
  [[nodiscard]] std::uint64_t lowest() const noexcept { return lowest_; }
  [[nodiscard]] std::uint64_t highest() const noexcept { return highest_; }

  /// Calls `visit(array_offset, packed_offset, bytes)` for the runs that hold `count` bytes from
  /// `first`, counted along the list. Blocks that follow each other are one run.
  template <std::invocable<std::size_t, std::size_t, std::size_t> Visit>
  void for_each_run(std::size_t first, std::size_t count, Visit&& visit) const {
    const std::size_t end = first + count;
    for (std::size_t at = first, i = first / block_bytes_; at < end;) {
      const std::size_t offset =
          static_cast<std::size_t>(numbers_[i]) * block_bytes_ + (at - i * block_bytes_);
      do {
        ++i;
      } while (i * block_bytes_ < end && numbers_[i] == numbers_[i - 1] + 1);
      const std::size_t stop = std::min(i * block_bytes_, end);
      visit(offset, at, stop - at);
      at = stop;
    }
  }

  /// The lowest number of the list in [from, until), or else `until`. It needs more than one run.
  [[nodiscard]] std::uint64_t next(std::uint64_t from, std::uint64_t until) const noexcept {
    if (bits_.empty()) {
      const auto found = std::lower_bound(sorted_.begin(), sorted_.end(), from);
      return found != sorted_.end() ? std::min(*found, until) : until;
    }
    for (std::uint64_t at = std::max(from, lowest_); at < until && at <= highest_;) {
      const std::uint64_t bit = (at - lowest_) % 64;
      const std::uint64_t word = bits_[static_cast<std::size_t>((at - lowest_) / 64)] >> bit;
      if (word != 0) return std::min(at + static_cast<unsigned>(std::countr_zero(word)), until);
      at += 64 - bit;
    }
    return until;
  }

  /// @throws std::invalid_argument, with both positions, if a number comes twice.
  void refuse_repeats() const {
    if (repeated_ == none) return;
    const auto first = std::find(numbers_.begin(), numbers_.end(), repeated_);
    const auto second = std::find(first + 1, numbers_.end(), repeated_);
    throw std::invalid_argument{"index " + std::to_string(repeated_) +
                                " names a target twice, at position " +
                                std::to_string(first - numbers_.begin()) + " and at position " +
                                std::to_string(second - numbers_.begin()) + "; leave one out"};
  }

 private:
  static constexpr std::uint64_t none = UINT64_MAX;

  [[noreturn]] static void throw_outside(const std::string& index, std::size_t position,
                                         std::size_t blocks) {
    throw std::out_of_range{"index " + index + " at position " + std::to_string(position) +
                            " is outside the array, which has " + std::to_string(blocks) +
                            " whole blocks; an index counts blocks, from 0"};
  }

  // The loops work on local variables, because the compiler cannot keep members in registers.
  void find_bounds_and_runs() noexcept {
    std::uint64_t lowest = none, highest = 0, previous = numbers_.front();
    std::size_t runs = 0;
    for (const std::uint64_t number : numbers_) {
      lowest = std::min(lowest, number);
      highest = std::max(highest, number);
      runs += number != std::exchange(previous, number) + 1 ? 1U : 0U;
    }
    lowest_ = lowest;
    highest_ = highest;
    runs_ = runs;
  }

  // Sorting takes about twenty times as long, so it is only for a few blocks of a large array.
  void set_bits() {
    const std::uint64_t lowest = lowest_;
    bits_.resize(static_cast<std::size_t>((highest_ - lowest) / 64 + 1));
    for (const std::uint64_t number : numbers_) {
      std::uint64_t& word = bits_[static_cast<std::size_t>((number - lowest) / 64)];
      const std::uint64_t bit = std::uint64_t{1} << (number - lowest) % 64;
      if ((word & bit) != 0 && repeated_ == none) repeated_ = number;
      word |= bit;
    }
  }

  void sort() {
    sorted_ = numbers_;
    std::sort(sorted_.begin(), sorted_.end());
    const auto twice = std::adjacent_find(sorted_.begin(), sorted_.end());
    if (twice != sorted_.end()) repeated_ = *twice;
  }

  std::size_t block_bytes_;
  std::vector<std::uint64_t> numbers_;
  std::size_t runs_ = 0;
  std::uint64_t lowest_ = none;
  std::uint64_t highest_ = 0;
  std::uint64_t repeated_ = none;
  // The set is one of these two.
  std::vector<std::uint64_t> bits_;  // From `lowest_` on.
  std::vector<std::uint64_t> sorted_;
};

}  // namespace seam::detail
