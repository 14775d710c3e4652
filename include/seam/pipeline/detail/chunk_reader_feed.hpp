#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include <seam/memory/error_handler.hpp>
#include <seam/pipeline/chunk.hpp>
#include <seam/pipeline/chunk_streams.hpp>
#include <seam/pipeline/detail/chunk_ring.hpp>

namespace seam::detail {

/// The input of a chunk pipeline. Its thread reads into a map of each slot in turn, so the bytes go
/// straight to wherever the policy sends them from, and the unmap starts their upload.
template <class T, class Read, backend B>
class chunk_reader_feed {
 public:
  chunk_reader_feed(chunk_source<T, Read>& source, const chunk_layout& layout, const B& policy,
                    const pipeline_control* control)
      : source_{source}, layout_{layout}, ring_{layout}, ahead_{layout.group} {
    const std::size_t size = checked_sum(source.options.history, fresh_per_slot());
    slots_.reserve(layout.slot_count);
    while (slots_.size() < layout.slot_count) slots_.emplace_back(size, policy);
    if (control != nullptr && control->stop_requested()) reading_.request_stop();
    if (driver_traits<driver_of<B>>::single_threaded(policy.driver())) {
      if (control != nullptr) watched_ = control;  // No other thread would pass a stop on.
      return;
    }
    thread_ = std::thread{[this] {
      while (read_next()) {
      }
    }};
  }

  chunk_reader_feed(const chunk_reader_feed&) = delete;
  chunk_reader_feed& operator=(const chunk_reader_feed&) = delete;
  ~chunk_reader_feed() { stop(); }

  /// Waits for the input of a step; false at its end, or once `gives_up()`.
  template <class GivesUp>
  [[nodiscard]] bool reach(std::size_t step, GivesUp gives_up) {
    if (!thread_.joinable()) read_next();
    const bool arrived = ring_.wait_for_chunk(step, gives_up) != 0;
    const bool stopped = gives_up();
    ended_ = !arrived && !stopped;
    return arrived && !stopped;
  }

  static void prefetch() noexcept {}

  input_chunk<T, B>& current(std::size_t step) {
    const auto [size, history] = source_.options;
    if (step % layout_.group == 0) {
      if (history != 0) prepend_history(step);
      if (step != 0) release_before(step);
    }
    const std::size_t fresh = std::min<std::size_t>(size, read_ - position_);
    position_ += fresh;
    return chunk_.emplace(slot(step), step % layout_.group * size, history, fresh,
                          position_ - fresh);
  }

  /// A slot is kept until the next one has its history from it.
  static void end_step(std::size_t /*step*/) noexcept {}

  void finish() noexcept { stop(); }

  /// The new elements of the steps that have begun.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// Call it last: a reader's failure comes after all that was read before it.
  void throw_if_failed() const {
    if (ended_ && failure_) std::rethrow_exception(failure_);
  }

 private:
  buffer<T, B>& slot(std::size_t chunk) noexcept { return slots_[layout_.slot_of(chunk)]; }
  [[nodiscard]] std::size_t fresh_per_slot() const noexcept {
    return layout_.group * source_.options.size;
  }

  /// A fence lets the reader's map wait for this slot's work alone.
  void release_before(std::size_t step) {
    slots_.front().policy().fence_loans();
    ring_.note_freed(step);
  }

  /// Within a slot, a chunk's history is already in front of it.
  void prepend_history(std::size_t step) {
    const std::size_t history = source_.options.history;
    if (step == 0) {
      constexpr std::byte zero{};
      return fill_bytes(internals::of(slot(0).slice(0, history)), {&zero, 1}, {});
    }
    seam::copy(slot(step - 1).slice(fresh_per_slot(), history), slot(step).slice(0, history), {});
  }

  /// Reads to the end of one chunk, and as much more of its slot as has come. Returns whether there
  /// may be another.
  bool read_next() noexcept {
    const std::size_t size = source_.options.size;
    const std::size_t chunk = read_ / size;
    if (!ring_.wait_for_room(chunk)) return false;
    const std::size_t start = read_ % fresh_per_slot();
    const std::size_t needed = size - start % size;
    const std::size_t room = std::min(needed + ahead_ * size, fresh_per_slot() - start);
    std::size_t count = 0;
    const std::exception_ptr lost = failure_of([&] {
      auto mapped = map_uncleared(slot(chunk), source_.options.history + start, room);
      failure_ = failure_of([&] { fill({mapped.data(), room}, needed, count); });
      mapped.unmap();
    });
    const bool goes_on = count >= needed && !failure_ && !lost;
    if (lost) {
      failure_ = lost;
    } else {
      read_ += count;
      ring_.note_filled((read_ + (goes_on ? 0 : size - 1)) / size);
    }
    // All of a map is uploaded, so the next is little larger than what the input gives at once.
    ahead_ = count < room ? count / size : std::min(2 * ahead_ + 1, layout_.group);
    if (!goes_on) ring_.close();
    return goes_on;
  }

  void fill(std::span<T> room, std::size_t needed, std::size_t& count) {
    while (count < needed && !watched_->stop_requested()) {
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
    if (thread_.joinable()) thread_.join();
  }

  chunk_source<T, Read>& source_;
  chunk_layout layout_;
  chunk_ring ring_;
  std::vector<buffer<T, B>> slots_;
  std::optional<input_chunk<T, B>> chunk_;
  std::uint64_t position_ = 0;
  bool ended_ = false;  // The steps have got to the end of the input.
  pipeline_control reading_;
  const pipeline_control* watched_ = &reading_;
  std::atomic<std::uint64_t> read_{0};  // Elements.
  std::size_t ahead_;                   // The further chunks that the next map has room for.
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace seam::detail
