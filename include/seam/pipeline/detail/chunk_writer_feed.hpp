#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <thread>
#include <utility>
#include <vector>

#include <seam/memory/error_handler.hpp>
#include <seam/pipeline/chunk.hpp>
#include <seam/pipeline/chunk_streams.hpp>
#include <seam/pipeline/detail/chunk_ring.hpp>

namespace seam::detail {

/// The output of a chunk pipeline. Its thread maps the chunks in turn, which waits for their
/// kernels, and hands them to the writer. Finished chunks of one slot share a map.
template <class T, class Write, backend B>
class chunk_writer_feed {
 public:
  chunk_writer_feed(chunk_sink<T, Write>& sink, const chunk_layout& layout, const B& policy)
      : sink_{sink}, layout_{layout}, ring_{layout} {
    const std::size_t size = sink.options.size;
    slots_.reserve(layout.slot_count);
    places_.reserve(layout.chunks());
    while (slots_.size() < layout.slot_count) {
      buffer<T, B>& slot = slots_.emplace_back(layout.group * size, policy);
      for (std::size_t i = 0; i < layout.group; ++i) places_.emplace_back(slot, i * size, size);
    }
    if (driver_traits<driver_of<B>>::single_threaded(policy.driver())) return;
    thread_ = std::thread{[this] {
      while (write_next()) {
      }
    }};
  }

  chunk_writer_feed(const chunk_writer_feed&) = delete;
  chunk_writer_feed& operator=(const chunk_writer_feed&) = delete;

  /// Work is left only during unwinding. The finished steps are still written.
  ~chunk_writer_feed() {
    report_failure_of([this] { finish(); });
  }

  [[nodiscard]] bool failed() const noexcept { return failed_; }

  static void prefetch() noexcept {}

  output_chunk<T, B>& current(std::size_t step) {
    if (!ring_.wait_for_room(step)) finish();  // It throws why.
    output_place<T, B>& next = place(step);
    next.reuse(next.offset != 0 && place(step - 1).cleared);
    return chunk_.emplace(next);
  }

  void end_step(std::size_t step) {
    // A fence lets the writer's map wait for this step alone. Without one it only waits longer.
    const std::exception_ptr no_fence = failure_of([&] { slots_.front().policy().fence_loans(); });
    ring_.note_filled(step + 1);
    if (!thread_.joinable()) write_next();
    if (no_fence) std::rethrow_exception(no_fence);
  }

  void finish() {
    ring_.close();
    if (thread_.joinable()) thread_.join();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  output_place<T, B>& place(std::size_t step) noexcept { return places_[step % places_.size()]; }

  /// Writes at least one chunk, and returns whether there may be another.
  bool write_next() noexcept {
    const std::size_t finished = ring_.wait_for_chunk(written_, [] { return false; });
    if (finished == 0) return false;
    const std::size_t first = written_++;
    const std::size_t limit = std::min(first + finished, layout_.group_end(first));
    // A kernel's count may be refused, and the chunks before that one must be written first.
    while (written_ < limit && place(written_).decode == nullptr) ++written_;
    failure_ = failure_of([&] { write(first, written_); });
    failed_ = static_cast<bool>(failure_);
    failed_ ? ring_.close() : ring_.note_freed(written_);
    return !failed_;
  }

  void write(std::size_t first, std::size_t end) {
    output_place<T, B>& head = place(first);
    if (head.decode != nullptr) head.count = head.decode(head);
    while (end != first && place(end - 1).kept() == 0) --end;
    if (end == first) return;
    const output_place<T, B>& tail = place(end - 1);
    auto mapped =
        head.slot.map(read_only, head.offset, tail.offset + tail.kept() - head.offset, {});
    for (std::size_t step = first; step < end; ++step) {
      const output_place<T, B>& each = place(step);
      const std::span<const T> results{mapped.data() + (each.offset - head.offset), each.kept()};
      if (!results.empty()) sink_.write(results);
    }
    mapped.unmap();
  }

  chunk_sink<T, Write>& sink_;
  chunk_layout layout_;
  chunk_ring ring_;
  std::vector<buffer<T, B>> slots_;
  std::vector<output_place<T, B>> places_;
  std::optional<output_chunk<T, B>> chunk_;
  std::size_t written_ = 0;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace seam::detail
