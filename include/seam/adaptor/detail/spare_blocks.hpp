#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

#include <seam/memory/detail/spin_lock.hpp>
#include <seam/memory/driver.hpp>

namespace seam::detail {

/// One thread's freed blocks, by home and size class. Its users hold `lock`.
template <class Block>
class alignas(64) spare_blocks {
 public:
  static constexpr unsigned classes = 64;

  /// A block of the class, or else of up to twice the size: sharing the spares among neighbouring
  /// classes takes less memory than the best fit for each would.
  [[nodiscard]] Block* pop(side home, unsigned size_class) noexcept {
    shelf& of = shelf_of(home);
    const std::uint64_t nearby = (of.stocked >> size_class) & 0b11111U;
    if (nearby == 0) return nullptr;
    const unsigned found = size_class + static_cast<unsigned>(std::countr_zero(nearby));
    Block* const first = of.lists[found].head;
    of.lists[found] = {first->next, of.lists[found].count - 1};
    of.stocked ^= std::uint64_t{first->next == nullptr} << found;
    return first;
  }

  void push(Block& freed) noexcept {
    shelf& of = shelf_of(freed.home);
    list& same = of.lists[freed.size_class];
    freed.next = same.head;
    same = {&freed, same.count + 1};
    of.stocked |= std::uint64_t{1} << freed.size_class;
  }

  /// All the blocks of one class, as a list.
  [[nodiscard]] Block* pop_all(side home, unsigned size_class) noexcept {
    shelf& of = shelf_of(home);
    of.stocked &= ~(std::uint64_t{1} << size_class);
    return std::exchange(of.lists[size_class], {}).head;
  }

  /// Calls `visit(home, size_class, count)` for each class that has blocks.
  template <class Visit>
  void visit_stock(Visit&& visit) noexcept {
    for (const side home : {side::host, side::device}) {
      for (std::uint64_t left = shelf_of(home).stocked; left != 0; left &= left - 1) {
        const auto size_class = static_cast<unsigned>(std::countr_zero(left));
        visit(home, size_class, shelf_of(home).lists[size_class].count);
      }
    }
  }

  spin_lock lock;
  bool enlisted = false;    // Whether its pool knows that it was used.
  bool allocating = false;  // Whether it took a block since another thread last looked.
  /// Bytes taken less bytes freed here, modulo 2^64: only the sum over all threads means anything.
  std::atomic<std::size_t> in_use{0};

 private:
  struct list {
    Block* head = nullptr;
    std::size_t count = 0;
  };

  struct shelf {
    std::uint64_t stocked = 0;
    std::array<list, classes> lists{};
  };

  shelf& shelf_of(side home) noexcept { return shelves_[static_cast<std::size_t>(home)]; }

  std::array<shelf, 2> shelves_{};
};

/// A small number that differs between threads that start one after the other.
inline unsigned thread_number() noexcept {
  static std::atomic<unsigned> threads{0};
  thread_local unsigned number = 0;
  if (number == 0) number = threads.fetch_add(1, std::memory_order_relaxed) + 1;
  return number;
}

}  // namespace seam::detail
