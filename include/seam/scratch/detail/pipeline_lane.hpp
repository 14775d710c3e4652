#pragma once

#include <cstddef>
#include <exception>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/scratch/detail/pipeline_plan.hpp>
#include <seam/scratch/scratchpad.hpp>
#include <seam/scratch/wait_all.hpp>

namespace seam::detail {

/// One array of a pipeline. Its tiles pass through a ring, as pulls, as the current tile and as
/// pushes, in that order; the ring is as long as the pad has slots, so the pad is never full.
template <class T, std::size_t Rank, backend B, access_mode Mode>
class pipeline_lane {
  using pad_type = scratchpad<T, Rank, B>;
  static constexpr bool writes = Mode != access_mode::read_only;

 public:
  template <class Engine>
  pipeline_lane(const tiled_array<T, Rank>& array, const pipeline_plan<Rank>& plan,
                std::size_t slots, const B& policy, const Engine& engine)
      : plan_{plan}, pad_{array, slots_for(array, slots), policy, engine}, ring_(pad_.slots()) {}

  /// Work is left only during unwinding. A push's failure that was thrown speaks for the later
  /// ones.
  ~pipeline_lane() {
    if (writes && carried_ && current_.valid()) report_failure_of([&] { let_go(); });
    for (stage& each : ring_) {
      std::exception_ptr failure;
      wait_each(each.push, failure);
      if (!failure) continue;
      pad_.drop(each.push.reclaim());
      if (!push_threw_) report_lost_write(each.index, failure);
    }
  }

  /// Starts as many pulls as there is room for, and never waits.
  void prefetch() {
    while (retired_ < used_ && at(retired_).push.ready()) retire();
    const std::size_t ahead = Mode == access_mode::read_only    ? ring_.size()
                              : Mode == access_mode::read_write ? (ring_.size() + 1) / 2
                                                                : 1;
    while (pulled_ - used_ < ahead && pulled_ - retired_ < ring_.size() && pull_next()) {
    }
  }

  /// The tile of the current step.
  typename pad_type::tile_type& current() {
    if (!current_.valid()) {
      if (pulled_ == used_) {
        retire();
        pull_next();
      }
      current_ = at(used_).pull.get();
    }
    return current_;
  }

  /// Keeps the tile if the next step has it too, so that a reduction stays in its slot.
  void end_step(std::size_t step) {
    carried_ = true;
    if (step + 1 == plan_.steps() || tile_at(step + 1) != current_.index()) let_go();
  }

  void finish() {
    if (current_.valid()) let_go();
    while (retired_ < used_) retire();
  }

 private:
  struct stage {
    std::size_t index = 0;
    typename pad_type::pull_type pull;
    typename pad_type::push_type push;
  };

  static std::size_t slots_for(const tiled_array<T, Rank>& array, std::size_t asked) {
    const std::size_t fit = (std::size_t{64} << 20) / (array.tiles().slot_size() * sizeof(T));
    // Without splitting every slot is an allocation, which can cost as much as ten tiles.
    const std::size_t most = splittable_backend<B> ? 8 : 4;
    return smaller(asked != 0 ? asked : larger(3, smaller(most, fit)), array.tiles().count());
  }

  stage& at(std::size_t turn) noexcept { return ring_[turn % ring_.size()]; }

  [[nodiscard]] std::size_t tile_at(std::size_t step) const noexcept {
    return plan_.tile_at(step, pad_.tiles().grid());
  }

  bool pull_next() {
    if (next_step_ == plan_.steps()) return false;
    const std::size_t index = tile_at(next_step_);
    if (writes && plan_.revisits(pad_.tiles().grid())) {
      // Only a pull that comes after the earlier visit's push sees its result.
      for (std::size_t turn = used_; turn < pulled_; ++turn) {
        if (at(turn).index == index) return false;
      }
    }
    at(pulled_).pull =
        Mode == access_mode::overwrite ? pad_.pull(index, overwrite) : pad_.pull(index);
    at(pulled_++).index = index;
    while (next_step_ < plan_.steps() && tile_at(next_step_) == index) ++next_step_;
    return true;
  }

  void let_go() {
    if constexpr (writes) {
      at(used_).push = pad_.push(std::move(current_));
    } else {
      pad_.drop(std::move(current_));
      ++retired_;
    }
    ++used_;
    carried_ = false;
  }

  void retire() {
    push_threw_ = true;
    at(retired_++).push.get();
    push_threw_ = false;
  }

  const pipeline_plan<Rank>& plan_;
  pad_type pad_;
  std::vector<stage> ring_;
  typename pad_type::tile_type current_;
  std::size_t next_step_ = 0;
  std::size_t retired_ = 0;
  std::size_t used_ = 0;
  std::size_t pulled_ = 0;
  bool carried_ = false;  // Whether `current_` has the results of finished steps.
  bool push_threw_ = false;
};

template <class T, std::size_t Rank>
std::integral_constant<std::size_t, Rank> rank_of(const tiled_array<T, Rank>&);

template <class Array>
inline constexpr std::size_t array_rank = decltype(rank_of(std::declval<Array>()))::value;

template <class Array, class B>
using lane_of = pipeline_lane<typename Array::element_type, array_rank<Array>, B, Array::mode>;

}  // namespace seam::detail
