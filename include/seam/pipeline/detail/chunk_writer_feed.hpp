#pragma once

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
#include <seam/pipeline/detail/chunk_slot.hpp>

namespace seam::detail {

/// The output of a chunk pipeline. The user's thread starts the downloads, and this one's thread
/// waits for them in turn and hands the chunks to the writer.
template <class T, class Write, backend B>
class chunk_writer_feed {
 public:
  chunk_writer_feed(chunk_sink<T, Write>& sink, const chunk_layout& layout, const B& policy)
      : sink_{sink}, layout_{layout}, ring_{layout} {
    const std::size_t size = sink.options.size;
    slots_.reserve(layout.slot_count);
    places_.reserve(layout.chunks());
    while (slots_.size() < layout.slot_count) {
      buffer<T, B>& slot = slots_.emplace_back(layout.group * size, policy).memory;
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

  /// The steps of one slot share a download while they follow each other without a wait.
  void end_step(std::size_t step) {
    finished_ = step + 1;
    if (finished_ % layout_.group == 0 || driver_traits<driver_of<B>>::synchronous) flush();
  }

  /// Starts the download of the finished chunks, which lie in one slot.
  void flush() {
    const std::size_t first = std::exchange(flushed_, finished_);
    if (first == finished_) return;
    output_place<T, B>& head = place(first);
    std::size_t count = 0;
    for (std::size_t step = first; step < finished_; ++step) {
      output_place<T, B>& each = place(step);
      each.download_count();
      if (each.kept() != 0) count = each.offset - head.offset + each.kept();
    }
    head.download = slot(first).download(head.offset, count);
    ring_.note_filled(finished_);
    if (!thread_.joinable()) write_next();
  }

  void finish() {
    const std::exception_ptr not_flushed = failure_of([this] { flush(); });
    ring_.close();
    if (thread_.joinable()) thread_.join();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
    if (not_flushed) std::rethrow_exception(not_flushed);
  }

 private:
  output_place<T, B>& place(std::size_t step) noexcept { return places_[step % places_.size()]; }
  chunk_slot<T, B>& slot(std::size_t step) noexcept { return slots_[layout_.slot_of(step)]; }

  /// Writes one chunk, and returns whether there may be another.
  bool write_next() noexcept {
    if (ring_.wait_for_chunk(written_, [] { return false; }) == 0) return false;
    failure_ = failure_of([this] { write(written_); });
    failed_ = static_cast<bool>(failure_);
    failed_ ? ring_.close() : ring_.note_freed(++written_);
    return !failed_;
  }

  void write(std::size_t step) {
    output_place<T, B>& from = place(step);
    chunk_slot<T, B>::await(from.download);
    chunk_slot<T, B>::await(from.count_download);
    const std::size_t count = from.decode != nullptr ? from.decode(from) : from.kept();
    if (count != 0) sink_.write(std::span<const T>{slot(step).on_host(from.offset, count)});
  }

  chunk_sink<T, Write>& sink_;
  chunk_layout layout_;
  chunk_ring ring_;
  std::vector<chunk_slot<T, B>> slots_;
  std::vector<output_place<T, B>> places_;
  std::optional<output_chunk<T, B>> chunk_;
  std::size_t finished_ = 0;
  std::size_t flushed_ = 0;
  std::size_t written_ = 0;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace seam::detail
