#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include <seam/core/detail/background_work.hpp>
#include <seam/scratch/chunk.hpp>
#include <seam/scratch/chunk_streams.hpp>
#include <seam/scratch/detail/chunk_ring.hpp>

namespace seam::detail {

/// The input of a chunk pipeline. Its thread reads into a map of each slot in turn, so the bytes go
/// straight to wherever the policy sends them from, and the unmap starts their upload.
template <class T, class Read, backend B>
class chunk_reader_feed {
 public:
  chunk_reader_feed(chunk_source<T, Read>& source, std::size_t slot_count, const B& policy,
                    const pipeline_control* control)
      : source_{source}, ring_{slot_count}, counts_(slot_count) {
    const std::size_t size = checked_sum(source.options.history, source.options.size);
    slots_.reserve(slot_count);
    while (slots_.size() < slot_count) slots_.emplace_back(size, policy);
    if (control != nullptr && control->stop_requested()) reading_.request_stop();
    if (driver_traits<driver_of<B>>::single_threaded(policy.driver())) {
      if (control != nullptr) watched_ = control;  // No other thread would pass a stop on.
      return;
    }
    thread_.emplace(
        [this] {
          while (read_next()) {
          }
        },
        false);
  }

  chunk_reader_feed(const chunk_reader_feed&) = delete;
  chunk_reader_feed& operator=(const chunk_reader_feed&) = delete;
  ~chunk_reader_feed() { stop(); }

  /// Waits for the input of a step; false at its end, or once `gives_up()`.
  template <class GivesUp>
  [[nodiscard]] bool reach(std::size_t step, GivesUp gives_up) {
    if (!thread_) read_next();
    const bool arrived = ring_.wait_for_chunk(step, gives_up);
    const bool stopped = gives_up();
    ended_ = !arrived && !stopped;
    return arrived && !stopped;
  }

  static void prefetch() noexcept {}

  input_chunk<T, B>& current(std::size_t step) {
    const std::size_t history = source_.options.history;
    const std::size_t fresh = counts_[step % slots_.size()];
    if (history != 0) prepend_history(step);
    if (step != 0) release();
    position_ += fresh;
    return chunk_.emplace(slot(step), history, fresh, position_ - fresh);
  }

  /// A slot is kept until the next step has its history from it.
  static void end_step(std::size_t /*step*/) noexcept {}

  void finish() noexcept { stop(); }

  /// The new elements of the steps that have begun.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// Call it last: a reader's failure comes after all that was read before it.
  void throw_if_failed() const {
    if (ended_ && failure_) std::rethrow_exception(failure_);
  }

 private:
  buffer<T, B>& slot(std::size_t number) noexcept { return slots_[number % slots_.size()]; }

  /// A fence lets the reader's map wait for this slot's work alone.
  void release() {
    slots_.front().policy().fence_loans();
    ring_.note_freed();
  }

  void prepend_history(std::size_t step) {
    const std::size_t history = source_.options.history;
    if (step == 0) {
      constexpr std::byte zero{};
      return fill_bytes(internals::of(slot(0).slice(0, history)), {&zero, 1}, {});
    }
    seam::copy(slot(step - 1).slice(source_.options.size, history), slot(step).slice(0, history),
               {});
  }

  /// Reads one chunk, and returns whether there may be another.
  bool read_next() noexcept {
    const std::size_t size = source_.options.size;
    if (!ring_.wait_for_room(read_)) return false;
    std::size_t count = 0;
    const std::exception_ptr lost = failure_of([&] {
      auto mapped = slot(read_).map(overwrite, source_.options.history, size, {});
      failure_ = failure_of([&] { fill({mapped.data(), size}, count); });
      mapped.unmap();
    });
    if (lost) failure_ = lost;
    counts_[read_++ % slots_.size()] = count;
    if (count != 0 && !lost) ring_.note_filled();
    if (count == size && !failure_) return true;
    ring_.close();
    return false;
  }

  void fill(std::span<T> room, std::size_t& count) {
    while (count < room.size() && !watched_->stop_requested()) {
      const std::span<T> rest = room.subspan(count);
      std::size_t got = 0;
      if constexpr (std::is_invocable_v<Read&, std::span<T>, const pipeline_control&>) {
        got = static_cast<std::size_t>(source_.read(rest, *watched_));
      } else {
        got = static_cast<std::size_t>(source_.read(rest));
      }
      if (got == 0) return;
      if (got > rest.size()) {
        throw std::out_of_range{"a chunk's reader returned " + std::to_string(got) +
                                ", but had room for " + std::to_string(rest.size()) +
                                " elements; it must not count bytes, nor return -1"};
      }
      count += got;
    }
  }

  void stop() noexcept {
    reading_.request_stop();
    ring_.close();
    thread_.reset();
  }

  chunk_source<T, Read>& source_;
  chunk_ring ring_;
  std::vector<buffer<T, B>> slots_;
  std::vector<std::size_t> counts_;  // The new elements in each slot.
  std::optional<input_chunk<T, B>> chunk_;
  std::uint64_t position_ = 0;
  bool ended_ = false;  // The steps have got to the end of the input.
  pipeline_control reading_;
  const pipeline_control* watched_ = &reading_;
  std::size_t read_ = 0;
  std::exception_ptr failure_;
  std::optional<thread_work> thread_;
};

}  // namespace seam::detail
