#pragma once

#include <algorithm>
#include <cstddef>
#include <deque>
#include <exception>
#include <memory>
#include <type_traits>
#include <utility>

#include <seam/io/detail/file_windows.hpp>
#include <seam/io/detail/finish_writes.hpp>
#include <seam/platform/pages.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// Stands before a file that nothing else uses, and joins the short rows of boxes into long writes.
///
/// Each row of a narrow tile would be a system call, and a file's writers take turns. So such rows
/// wait in `file_windows`.
/// It is a template so that only the programs that use it compile it.
template <class Unused = void>
class joining_side {
 public:
  static host_side of(const host_side& file) {
    const auto self = std::make_shared<joining_side>(file);
    host_side made{.object = self.get(),
                   .read = read,
                   .write = write,
                   .interrupt = interrupt,
                   .locate = locate};
    made.stageable = true;
    made.writes_huge_pages = file.writes_huge_pages;
    made.keeper = self;
    return made;
  }

  explicit joining_side(host_side file) : file_{std::move(file)} {
    const std::size_t most_windows = std::min(usable_memory() / 16, most_bytes) / window_bytes;
    while (sets_.size() < set_count) sets_.emplace_back(file_, most_windows / set_count + 1);
  }

  joining_side(const joining_side&) = delete;
  joining_side& operator=(const joining_side&) = delete;
  ~joining_side() {
    report_failure_of([this] { drain(0, max_bytes); });
  }

  /// Waits for the pending copies and pushes, and writes all the windows.
  void flush() {
    const std::exception_ptr of_copy = finish_writes(file_.all_bytes());
    drain(0, max_bytes);
    if (of_copy) std::rethrow_exception(of_copy);
  }

  /// Drops the windows. Later writes go straight to the file.
  void close() noexcept {
    for (windows& each : sets_) each.close();
  }

 private:
  using windows = file_windows<Unused>;

  static constexpr std::size_t window_bytes = windows::window_bytes;
  static constexpr std::size_t most_bytes = std::size_t{512} << 20U;
  static constexpr std::size_t longest_row = 4096;
  /// Rows that lie further apart than this many of their lengths are unlikely to be joined.
  static constexpr std::size_t most_neighbours = 64;
  /// Each set has a lock, so one thread fills a window while another writes one. A prime spreads
  /// the windows evenly whatever the array's extents.
  static constexpr std::size_t set_count = 13;

  static std::size_t end_of(const strided_box& box) noexcept {
    return box.array_offset + (box.rows - 1) * box.array_pitch + box.row_bytes;
  }

  static array_bytes locate(const void* self) noexcept {
    return static_cast<const joining_side*>(self)->file_.all_bytes();
  }

  static void interrupt(const void* self, bool spoiled) noexcept {
    static_cast<const joining_side*>(self)->file_.note_failure(spoiled);
  }

  static void read(void* object, const strided_box& box, std::byte* first) {
    auto& self = *static_cast<joining_side*>(object);
    self.drain(box.array_offset, end_of(box));
    self.file_.read_box(box, first, plain_copy{});
  }

  static void write(void* object, const strided_box& box, const std::byte* first) {
    auto& self = *static_cast<joining_side*>(object);
    const bool joins = box.rows > 1 && box.row_bytes <= longest_row &&
                       box.array_pitch <= most_neighbours * box.row_bytes;
    const auto meets = [&](windows& each) { return each.meet(box.array_offset, end_of(box)); };
    if (!joins && std::ranges::none_of(self.sets_, meets)) {
      return self.file_.write_box(box, first, plain_copy{});
    }
    for (std::size_t row = 0; row < box.rows; ++row) {
      for (std::size_t done = 0, count = 0; done < box.row_bytes; done += count) {
        const std::size_t at = box.array_offset + row * box.array_pitch + done;
        count = std::min(box.row_bytes - done, window_bytes - at % window_bytes);
        self.sets_[at / window_bytes % set_count].put(at, first + row * box.slot_pitch + done,
                                                      count, joins);
      }
    }
  }

  void drain(std::size_t begin, std::size_t end) {
    for (windows& each : sets_) each.drain(begin, end);
  }

  host_side file_;
  std::deque<windows> sets_;
};

/// The same class for every rank, under a name that a template compiles only when it is used.
template <std::size_t Rank>
using joining_side_for = joining_side<std::enable_if_t<Rank != 0>>;

}  // namespace seam::detail
