#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <seam/core/detail/background_work.hpp>
#include <seam/scratch/chunk.hpp>
#include <seam/scratch/chunk_streams.hpp>
#include <seam/scratch/detail/chunk_ring.hpp>

namespace seam::detail {

/// The output of a chunk pipeline. Its thread maps each slot in turn, which waits for that step's
/// kernels, and hands the map to the writer.
template <class T, class Write, backend B>
class chunk_writer_feed {
 public:
  chunk_writer_feed(chunk_sink<T, Write>& sink, std::size_t slot_count, const B& policy)
      : sink_{sink}, ring_{slot_count} {
    slots_.reserve(slot_count);
    while (slots_.size() < slot_count) slots_.emplace_back(sink.options.size, policy);
    if (driver_traits<driver_of<B>>::single_threaded(policy.driver())) return;
    thread_.emplace(
        [this] {
          while (write_next()) {
          }
        },
        false);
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
    output_slot<T, B>& next = slots_[step % slots_.size()];
    next.blank = true;
    next.count.reset();
    next.decode = nullptr;
    return chunk_.emplace(next);
  }

  void end_step(std::size_t /*step*/) {
    // A fence lets the writer's map wait for this step alone. Without one it only waits longer.
    const std::exception_ptr no_fence =
        failure_of([&] { slots_.front().elements.policy().fence_loans(); });
    ring_.note_filled();
    if (!thread_) write_next();
    if (no_fence) std::rethrow_exception(no_fence);
  }

  void finish() {
    ring_.close();
    thread_.reset();
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

 private:
  /// Writes one chunk, and returns whether there may be another.
  bool write_next() noexcept {
    if (!ring_.wait_for_chunk(written_, [] { return false; })) return false;
    failure_ = failure_of([&] {
      const output_slot<T, B>& done = slots_[written_++ % slots_.size()];
      const std::size_t count = done.kept();
      if (count == 0) return;
      auto mapped = done.elements.map(read_only, 0, count, {});
      sink_.write(std::span<const T>{mapped.data(), count});
      mapped.unmap();
    });
    failed_ = static_cast<bool>(failure_);
    failed_ ? ring_.close() : ring_.note_freed();
    return !failed_;
  }

  chunk_sink<T, Write>& sink_;
  chunk_ring ring_;
  std::vector<output_slot<T, B>> slots_;
  std::optional<output_chunk<T, B>> chunk_;
  std::size_t written_ = 0;
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
  std::optional<thread_work> thread_;
};

}  // namespace seam::detail
