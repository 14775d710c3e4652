#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <list>
#include <map>
#include <memory>
#include <mutex>

#include <seam/io/detail/byte_marks.hpp>
#include <seam/transfer/detail/host_side.hpp>

namespace seam::detail {

/// Some *windows* of a file's bytes, in which short writes wait until their neighbours fill them. A
/// window that has to go sooner is written run by run, so no byte is written that was not given.
/// It is a template so that only the programs that use it compile it.
template <class = void>
class file_windows {
 public:
  static constexpr std::size_t window_bytes = std::size_t{128} << 10U;

  file_windows(const host_side& file, std::size_t most_windows) noexcept
      : file_{file},
        bytes_{static_cast<std::size_t>(file.all_bytes().row_bytes())},
        most_windows_{most_windows} {}

  /// The bytes lie within one window's place. If there is none, only a write that `joins` adds it.
  void put(std::size_t at, const std::byte* from, std::size_t count, bool joins) {
    const std::lock_guard lock{mutex_};
    auto place = first_window(at, at + 1);
    if (place == by_age_.end() && (!joins || closed_)) return write_run(at, from, count);
    if (place == by_age_.end()) place = add(at - at % window_bytes);
    std::memcpy(place->bytes.get() + at % window_bytes, from, count);
    place->written += place->marks.mark(at % window_bytes, count);
    if (place->written == std::min(window_bytes, bytes_ - place->start)) retire(place);
  }

  /// Whether the place of any window meets these bytes.
  [[nodiscard]] bool meet(std::size_t begin, std::size_t end) {
    const std::lock_guard lock{mutex_};
    return first_window(begin, end) != by_age_.end();
  }

  /// Writes those windows.
  void drain(std::size_t begin, std::size_t end) {
    const std::lock_guard lock{mutex_};
    for (auto each = first_window(begin, end); each != by_age_.end();
         each = first_window(begin, end)) {
      retire(each);
    }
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
  struct window {
    std::size_t start = 0;
    std::size_t written = 0;
    byte_marks marks;
    std::unique_ptr<std::byte[]> bytes{new std::byte[window_bytes]};
  };
  using window_list = std::list<window>;
  using window_place = typename window_list::iterator;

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

  /// The first one whose place meets these bytes.
  window_place first_window(std::size_t begin, std::size_t end) noexcept {
    const auto found = by_place_.lower_bound(begin - begin % window_bytes);
    return found != by_place_.end() && found->first < end ? found->second : by_age_.end();
  }

  void write_run(std::size_t at, const std::byte* from, std::size_t count) const {
    file_.write_box({at, 0, count, 1, count, count}, from, plain_copy{});
  }

  const host_side& file_;
  std::size_t bytes_;
  std::size_t most_windows_;
  std::mutex mutex_;
  window_list by_age_;
  window_list spare_;  // Their memory is kept, which spares the next ones their page faults.
  std::map<std::size_t, window_place> by_place_;
  bool closed_ = false;
};

}  // namespace seam::detail
