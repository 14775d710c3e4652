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
#include <utility>
#include <vector>

#include <seam/memory/error_handler.hpp>
#include <seam/pipeline/chunk.hpp>
#include <seam/pipeline/chunk_streams.hpp>
#include <seam/pipeline/detail/chunk_ring.hpp>
#include <seam/pipeline/detail/chunk_slot.hpp>

namespace seam::detail {

/// The input of a chunk pipeline. Its thread reads into the host's memory of each slot in turn, and
/// the user's thread uploads the chunks that have come before each step.
template <class T, class Read, backend B>
class chunk_reader_feed {
 public:
  chunk_reader_feed(chunk_source<T, Read>& source, const chunk_layout& layout, const B& policy,
                    const pipeline_control* control)
      : source_{source}, layout_{layout}, ring_{layout}, transfers_(layout.slot_count) {
    const std::size_t size = checked_sum(source.options.history, fresh_per_slot());
    slots_.reserve(layout.slot_count);
    for (std::vector<pending_copy>& each : transfers_) {
      each.push_back(slots_.emplace_back(size, policy).vacate());  // A pool's may still be in use.
    }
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

  [[nodiscard]] bool has(std::size_t step) const noexcept { return step < ring_.filled(); }

  /// Waits for the input of a step; false at its end, or once `gives_up()`.
  template <class GivesUp>
  [[nodiscard]] bool reach(std::size_t step, GivesUp gives_up) {
    if (!thread_.joinable()) read_next();
    const bool arrived = ring_.wait_for_chunk(step, gives_up) != 0;
    const bool stopped = gives_up();
    ended_ = !arrived && !stopped;
    return arrived && !stopped;
  }

  /// Starts one upload for each slot that has new chunks.
  void prefetch() {
    const auto [size, history] = source_.options;
    for (const std::size_t filled = ring_.filled(); uploaded_ < filled;) {
      const std::size_t end = std::min(filled, layout_.group_end(uploaded_));
      const std::size_t first = std::exchange(uploaded_, end);
      const std::size_t count = std::min<std::uint64_t>(end * size, read_) - first * size;
      transfers(first).push_back(slot(first).upload(history + first % layout_.group * size, count));
    }
  }

  input_chunk<T, B>& current(std::size_t step) {
    const auto [size, history] = source_.options;
    if (step % layout_.group == 0) {
      if (history != 0) prepend_history(step);
      if (step != 0) release_before(step);
    }
    const std::size_t fresh = std::min<std::size_t>(size, read_ - position_);
    position_ += fresh;
    return chunk_.emplace(slot(step).memory, step % layout_.group * size, history, fresh,
                          position_ - fresh);
  }

  /// A slot is kept until the next one has its history from it.
  static void end_step(std::size_t /*step*/) noexcept {}

  void finish() {
    stop();
    for (std::vector<pending_copy>& each : transfers_) await(each);
  }

  /// The new elements of the steps that have begun.
  [[nodiscard]] std::uint64_t position() const noexcept { return position_; }

  /// Call it last: a reader's failure comes after all that was read before it.
  void throw_if_failed() const {
    if (ended_ && failure_) std::rethrow_exception(failure_);
  }

 private:
  chunk_slot<T, B>& slot(std::size_t chunk) noexcept { return slots_[layout_.slot_of(chunk)]; }
  auto& transfers(std::size_t chunk) noexcept { return transfers_[layout_.slot_of(chunk)]; }
  [[nodiscard]] std::size_t fresh_per_slot() const noexcept {
    return layout_.group * source_.options.size;
  }

  static void await(std::vector<pending_copy>& pending) {
    for (pending_copy& each : pending) chunk_slot<T, B>::await(each);
    pending.clear();
  }

  void release_before(std::size_t step) {
    transfers(step - 1).push_back(slot(step - 1).vacate());
    ring_.note_freed(step);
  }

  /// Within a slot, a chunk's history is already in front of it.
  void prepend_history(std::size_t step) {
    const std::size_t history = source_.options.history;
    const auto front = slot(step).memory.slice(0, history);
    constexpr std::byte zero{};
    if (step == 0) return fill_bytes(internals::of(front), {&zero, 1}, {});
    seam::copy(slot(step - 1).memory.slice(fresh_per_slot(), history), front, {});
  }

  /// Reads to the end of one chunk, and as much more of its slot as has come. Returns whether there
  /// may be another.
  bool read_next() noexcept {
    const std::size_t size = source_.options.size;
    const std::size_t chunk = read_ / size;
    if (!ring_.wait_for_room(chunk)) return false;
    const std::size_t start = read_ % fresh_per_slot();
    const std::size_t needed = size - start % size;
    std::size_t count = 0;
    failure_ = failure_of([&] {
      if (start == 0) await(transfers(chunk));
      fill(slot(chunk).on_host(source_.options.history + start, fresh_per_slot() - start), needed,
           count);
    });
    const bool goes_on = count >= needed && !failure_;
    read_ += count;
    ring_.note_filled((read_ + (goes_on ? 0 : size - 1)) / size);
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
  std::vector<chunk_slot<T, B>> slots_;
  // For each slot, what must be over before it is read into again.
  std::vector<std::vector<pending_copy>> transfers_;
  std::size_t uploaded_ = 0;  // Chunks.
  std::optional<input_chunk<T, B>> chunk_;
  std::uint64_t position_ = 0;
  bool ended_ = false;  // The steps have got to the end of the input.
  pipeline_control reading_;
  const pipeline_control* watched_ = &reading_;
  std::atomic<std::uint64_t> read_{0};  // Elements.
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace seam::detail
