#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <exception>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <type_traits>
#include <utility>

#include <seam/io/detail/byte_marks.hpp>
#include <seam/io/detail/finish_writes.hpp>
#include <seam/platform/pages.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// Stands before a file that nothing else uses, and joins the short rows of boxes into long writes.
///
/// Each row of a narrow tile would be a system call, and a file's writers take turns. So such rows
/// wait in a *window* of the file's bytes until their neighbours fill it. A window that has to go
/// sooner is written run by run, so no byte is ever written that was not given.
/// It is a template so that only the programs that use it compile it.
template <class = void>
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
    made.keeper = self;
    return made;
  }

  explicit joining_side(host_side file)
      : file_{std::move(file)},
        bytes_{static_cast<std::size_t>(file_.all_bytes().row_bytes())},
        most_windows_{std::min(usable_memory() / 16, most_bytes) / window_bytes + 1} {}

  joining_side(const joining_side&) = delete;
  joining_side& operator=(const joining_side&) = delete;
  ~joining_side() {
    report_failure_of([this] { drain(0, bytes_); });
  }

  /// Waits for the pending copies and pushes, and writes all the windows.
  void flush() {
    const std::exception_ptr of_copy = finish_writes(file_.all_bytes());
    drain(0, bytes_);
    if (of_copy) std::rethrow_exception(of_copy);
  }

  /// Drops the windows. Later writes go straight to the file.
  void close() noexcept {
    const std::lock_guard lock{mutex_};
    closed_ = true;
    by_place_.clear();
    by_age_.clear();
    spare_.clear();
  }

 private:
  static constexpr std::size_t window_bytes = std::size_t{128} << 10U;
  static constexpr std::size_t most_bytes = std::size_t{512} << 20U;
  static constexpr std::size_t longest_row = 4096;
  /// Rows that lie further apart than this many of their lengths are unlikely to be joined.
  static constexpr std::size_t most_neighbours = 64;

  struct window {
    std::size_t start = 0;
    std::size_t written = 0;
    byte_marks marks;
    std::unique_ptr<std::byte[]> bytes{new std::byte[window_bytes]};
  };
  using window_list = std::list<window>;
  using window_place = typename window_list::iterator;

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
    std::unique_lock lock{self.mutex_};
    const bool joins = !self.closed_ && box.rows > 1 && box.row_bytes <= longest_row &&
                       box.array_pitch <= most_neighbours * box.row_bytes;
    if (!joins && self.first_window(box.array_offset, end_of(box)) == self.by_age_.end()) {
      lock.unlock();
      return self.file_.write_box(box, first, plain_copy{});
    }
    for (std::size_t row = 0; row < box.rows; ++row) {
      for (std::size_t done = 0, count = 0; done < box.row_bytes; done += count) {
        const std::size_t at = box.array_offset + row * box.array_pitch + done;
        count = std::min(box.row_bytes - done, window_bytes - at % window_bytes);
        self.put(at, first + row * box.slot_pitch + done, count, joins);
      }
    }
  }

  /// The bytes lie within one window's place. If there is none, only a write that `joins` adds it.
  void put(std::size_t at, const std::byte* from, std::size_t count, bool joins) {
    auto place = first_window(at, at + 1);
    if (place == by_age_.end() && !joins) return write_run(at, from, count);
    if (place == by_age_.end()) place = add(at - at % window_bytes);
    std::memcpy(place->bytes.get() + at % window_bytes, from, count);
    place->written += place->marks.mark(at % window_bytes, count);
    if (place->written == std::min(window_bytes, bytes_ - place->start)) retire(place);
  }

  window_place add(std::size_t start) {
    if (by_age_.size() >= most_windows_) retire(by_age_.begin());
    if (spare_.empty()) spare_.emplace_back();
    const auto place = spare_.begin();
    place->start = start;
    place->written = 0;
    place->marks.clear();
    place->marks.reserve(window_bytes);
    by_place_.emplace(start, place);
    by_age_.splice(by_age_.end(), spare_, place);
    return place;
  }

  /// If the write fails, the file knows that it is incomplete, so the window goes all the same.
  void retire(window_place place) {
    by_place_.erase(place->start);
    spare_.splice(spare_.begin(), by_age_, place);
    place->marks.for_each_run(true, window_bytes, [&](std::size_t first, std::size_t count) {
      write_run(place->start + first, place->bytes.get() + first, count);
    });
  }

  void drain(std::size_t begin, std::size_t end) {
    const std::lock_guard lock{mutex_};
    for (auto each = first_window(begin, end); each != by_age_.end();
         each = first_window(begin, end)) {
      retire(each);
    }
  }

  /// The first one whose place meets these bytes.
  window_place first_window(std::size_t begin, std::size_t end) noexcept {
    const auto found = by_place_.lower_bound(begin - begin % window_bytes);
    return found != by_place_.end() && found->first < end ? found->second : by_age_.end();
  }

  void write_run(std::size_t at, const std::byte* from, std::size_t count) const {
    file_.write_box({at, 0, count, 1, count, count}, from, plain_copy{});
  }

  host_side file_;
  std::size_t bytes_;
  std::size_t most_windows_;
  std::mutex mutex_;
  window_list by_age_;
  window_list spare_;  // Their memory is kept, which spares the next ones their page faults.
  std::map<std::size_t, window_place> by_place_;
  bool closed_ = false;
};

/// The same class for every rank, under a name that a template compiles only when it is used.
template <std::size_t Rank>
using joining_side_for = joining_side<std::enable_if_t<Rank != 0>>;

}  // namespace seam::detail
