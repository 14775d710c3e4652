#pragma once

#include <seam/seam.hpp>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <thread>

namespace seam::test {

struct planted_fault : std::runtime_error {
  planted_fault() : std::runtime_error{"planted fault"} {}
};

/// Delays and fails some of the steps that ask it.
class mishaps {
 public:
  explicit mishaps(std::uint64_t seed = 0) : state_{seed} {}

  std::atomic<unsigned> delay_percent{0};
  std::atomic<unsigned> failure_percent{0};

  void strike() {
    std::uint64_t draw = state_ += 0x9E3779B97F4A7C15U;
    draw = (draw ^ (draw >> 31)) * 0xBF58476D1CE4E5B9U >> 24;
    if (draw % 100 < delay_percent) std::this_thread::sleep_for(std::chrono::microseconds{50});
    if (draw / 100 % 100 < failure_percent) throw planted_fault{};
  }

 private:
  std::atomic<std::uint64_t> state_;
};

/// Host memory behind `box_source`, so that a copy goes wrong in the middle of any engine's work.
template <class T>
struct unreliable_source {
  using element_type = T;

  std::span<T> elements;
  mishaps& luck;

  [[nodiscard]] std::size_t size() const { return elements.size(); }

  void read(const strided_box& box, std::byte* first) const {
    luck.strike();
    detail::copy_rows(first, box.slot_pitch, at(box), box.array_pitch, box, detail::plain_copy{});
  }

  void write(const strided_box& box, const std::byte* first) const {
    luck.strike();
    detail::copy_rows(at(box), box.array_pitch, first, box.slot_pitch, box, detail::plain_copy{});
  }

  [[nodiscard]] std::byte* at(const strided_box& box) const {
    return std::as_writable_bytes(elements).data() + box.array_offset;
  }
};

/// An engine whose `submit` is sometimes late, and sometimes throws.
template <class Engine>
struct unreliable_engine : Engine {
  mishaps* luck;

  template <class Transfer>
  void submit(Transfer& job) {
    luck->strike();
    Engine::submit(job);
  }
};

}  // namespace seam::test
