#pragma once

#include <algorithm>
#include <cstddef>
#include <exception>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <seam/pipeline/detail/pipeline_plan.hpp>
#include <seam/platform/pages.hpp>
#include <seam/scratchpad/scratchpad.hpp>
#include <seam/transfer/wait_all.hpp>

namespace seam::detail {

/// One array of a pipeline. Its tiles pass through a ring, as pulls, as the current tile and as
/// pushes, in that order; the ring is as long as the pad has slots, so the pad is never full.
///
/// Where the plan groups tiles, the pad's tiles are those groups, and each step sees its part of
/// one.
template <class T, std::size_t Rank, backend B, access_mode Mode>
class tile_feed {
  using pad_type = scratchpad<T, Rank, B>;
  static constexpr bool writes = Mode != access_mode::read_only;

 public:
  template <class Engine>
  tile_feed(const tiled_array<T, Rank>& array, const pipeline_plan<Rank>& plan,
            const pipeline_options& options, const B& policy, const Engine& engine)
      : plan_{plan},
        mapped_{plan.mapped(array)},
        report_{options.report},
        host_{internals::of(array).access.host},
        tiles_{array.tiles()},
        pad_{make_pad(grouped(array, plan.group()), options.slot_count(), policy, engine)},
        ring_(pad_.slot_count()) {
    // The plan keeps a pipeline's pads apart, so they need not hear of each other's copies.
    auto& state = internals::of(pad_);
    state.watch(state.source, false);
    if (mapped_ == nullptr) announce_tiles(array, plan.block(), pad_.slot_count());
    if (report_ != nullptr && pad_.slot_count() < pad_.tiles().count()) {
      std::size_t& fewest = report_->slot_count;
      if (fewest == 0 || pad_.slot_count() < fewest) fewest = pad_.slot_count();
    }
    const bool covered = plan.visits_all() && plan.steps() == tiles_.count() &&
                         tiles_.region_extents() == tiles_.extents();
    if (Mode == access_mode::overwrite && covered && is_dense(array)) {
      prepare_to_overwrite(internals::of(array).access.host, internals::of(array).access.bytes);
    }
  }

  /// Work is left only during unwinding. After one push throws, later failures are not reported.
  ~tile_feed() {
    if (writes && carried_ && current_.valid()) report_failure_of([&] { let_go(); });
    for (stage& each : ring_) {
      std::exception_ptr failure;
      wait_each(each.push, failure);
      if (!failure) continue;
      pad_.drop(each.push.reclaim());
      if (!push_threw_) report_lost_write(each.index * plan_.group(), failure);
    }
  }

  /// Starts as many pulls as there is room for, and never waits.
  void prefetch() {
    while (retired_ < used_ && (!at(retired_).push.valid() || at(retired_).push.ready())) retire();
    const std::size_t ahead = Mode == access_mode::read_only    ? ring_.size()
                              : Mode == access_mode::read_write ? (ring_.size() + 1) / 2
                                                                : 1;
    while (pulled_ - used_ < ahead && pulled_ - retired_ < ring_.size() && pull_next()) {
    }
  }

  /// The tile of the current step.
  typename pad_type::tile_type& current(std::size_t step) {
    if (!current_.valid()) {
      if (pulled_ == used_) {
        retire();
        pull_next();
      }
      current_ = at(used_).pull.get();
      if (plan_.group() != 1) begin_group();
    }
    if (plan_.group() != 1) {
      shape() = tiles_[step];
      internals::of(current_).narrow(step % plan_.group() * tiles_.slot_size(), current_.size(),
                                     Mode == access_mode::overwrite);
    }
    return current_;
  }

  /// Keeps the tile if the next step has it too, so that a reduction stays in its slot.
  void end_step(std::size_t step) {
    if (writes && plan_.group() != 1) {
      const std::size_t end = step % plan_.group() * tiles_.slot_size() + current_.size();
      if (Mode == access_mode::overwrite && !internals::of(current_).wrote_part()) {
        write_finished();
        finished_.begin = end;
      }
      finished_.end = end;
    }
    carried_ = true;
    if (step + 1 == plan_.steps() || tile_at(step + 1) != at(used_).index) let_go();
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

  static tiled_array<T, Rank> grouped(const tiled_array<T, Rank>& array, std::size_t group) {
    if (group == 1) return array;
    coordinates<Rank> tile = array.tiles().tile_extents();
    tile[0] *= group;
    return internals::make<tiled_array<T, Rank>>(array, tiling<Rank>{array.tiles().extents(), tile},
                                                 std::true_type{});
  }

  template <class Engine>
  static pad_type make_pad(const tiled_array<T, Rank>& array, std::size_t slot_count,
                           const B& policy, const Engine& engine) {
    return {array, slots_for(array, slot_count), policy, engine};
  }

  static std::size_t slots_for(const tiled_array<T, Rank>& array, std::size_t asked) {
    const std::size_t fit = (std::size_t{64} << 20) / (array.tiles().slot_size() * sizeof(T));
    // Without splitting every slot is an allocation, which can cost as much as ten tiles.
    const std::size_t most = splittable_backend<B> ? 8 : 4;
    return std::min(asked != 0 ? asked : std::max<std::size_t>(3, std::min(most, fit)),
                    array.tiles().count());
  }

  stage& at(std::size_t turn) noexcept { return ring_[turn % ring_.size()]; }

  [[nodiscard]] std::size_t tile_at(std::size_t step) const noexcept {
    return plan_.tile_at(step, pad_.tiles().grid(), mapped_);
  }

  tile_shape<Rank>& shape() noexcept { return current_; }

  void begin_group() {
    // One fill gives all the tiles their zeros.
    if constexpr (Mode == access_mode::overwrite) lend(current_, overwrite).give_back();
    finished_ = {};
  }

  /// A push writes a whole group. If a step skipped its tile, or the run ends within the group,
  /// this thread writes the other tiles instead.
  void write_finished() {
    const std::size_t count = finished_.end - finished_.begin;
    if (count == 0) return;
    const std::size_t first = at(used_).index * pad_.tiles().slot_size() + finished_.begin;
    const std::span into{host_ + first * sizeof(T), count * sizeof(T)};
    const announced_access writing{host_bytes(into), access_mode::overwrite};
    internals::of(current_).read_slot(finished_.begin, count, into.data());
    if (report_ != nullptr) report_->bytes_out += count * sizeof(T);
    finished_.begin = finished_.end;
  }

  bool pull_next() {
    while (pulled_ != 0 && next_step_ < plan_.steps() &&
           tile_at(next_step_) == at(pulled_ - 1).index)
      ++next_step_;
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
    if (report_ != nullptr && Mode != access_mode::overwrite)
      report_->bytes_in += at(pulled_).pull.shape().size() * sizeof(T);
    at(pulled_++).index = index;
    return true;
  }

  void let_go() {
    if (plan_.group() != 1) shape() = pad_.tiles()[at(used_).index];
    if constexpr (writes) {
      if (plan_.group() != 1 && finished_.end - finished_.begin != current_.size()) {
        write_finished();
        pad_.drop(std::move(current_));
      } else {
        if (report_ != nullptr) report_->bytes_out += volume(current_.interior()) * sizeof(T);
        at(used_).push = pad_.push(std::move(current_));
      }
    } else {
      pad_.drop(std::move(current_));
      ++retired_;
    }
    ++used_;
    carried_ = false;
  }

  void retire() {
    auto& push = at(retired_++).push;
    push_threw_ = true;
    if (push.valid()) push.get();
    push_threw_ = false;
  }

  const pipeline_plan<Rank>& plan_;
  const std::size_t* mapped_;
  pipeline_report* report_;
  std::byte* host_;
  tiling<Rank> tiles_;
  pad_type pad_;
  std::vector<stage> ring_;
  typename pad_type::tile_type current_;
  struct {
    std::size_t begin = 0;
    std::size_t end = 0;
  } finished_;  // The elements of the current group that steps have finished, and that are
                // unwritten.
  std::size_t next_step_ = 0;
  std::size_t retired_ = 0;
  std::size_t used_ = 0;
  std::size_t pulled_ = 0;
  bool carried_ = false;  // Whether `current_` has the results of finished steps.
  bool push_threw_ = false;
};

/// Whether pipelines group small tiles: only where transfers cross a link, and where a guard on a
/// part of a slot is like one on a whole slot.
template <class B, class Engine>
inline constexpr bool groups_tiles =
    splittable_backend<B> && pointer_backend<B> && !driver_traits<driver_of<B>>::indivisible &&
    requires(const Engine& engine) { engine.status().staged; };

template <class T, std::size_t Rank>
std::integral_constant<std::size_t, Rank> rank_of(const tiled_array<T, Rank>&);

template <class Array>
inline constexpr std::size_t array_rank = decltype(rank_of(std::declval<Array>()))::value;

template <class Array, class B>
using feed_of = tile_feed<typename Array::element_type, array_rank<Array>, B, Array::mode>;

}  // namespace seam::detail
