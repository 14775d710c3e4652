#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>

#include <seam/scratchpad/detail/pad_state.hpp>
#include <seam/scratchpad/pending_push.hpp>
#include <seam/scratchpad/pending_tile.hpp>
#include <seam/scratchpad/tile.hpp>
#include <seam/scratchpad/tiled_array.hpp>
#include <seam/transfer/default_engine.hpp>

namespace seam {

/// Keeps tiles of a large, slow array in a few slots of a policy's memory.
///
/// Any thread may call any member. Copies that touch the same part of the array take effect in the
/// order of the calls, and the pad follows what the rest of seam does to the array. A held tile is
/// never evicted, and the others go least recently used first. Destruction waits for the copies in
/// flight. A pad that was moved from can only be assigned or destroyed.
///
/// A member that takes a tile throws `std::invalid_argument` if that is empty or another pad's.
/// Whatever a request throws, it has changed nothing; a copy's own failure surfaces at its wait.
///
/// **Order.** A pull sees every earlier push and no later one, halos included. A tile that you hold
/// keeps its contents, and pushing it replaces what was written to the array meanwhile.
///
/// **Slots.** A tile, a pending pull or a guard holds its slot, and a slot is reused only after the
/// work of its loans.
///
/// **Sharing.** Two holders of one tile share its memory, and so its edits. Their guards follow the
/// rule of many readers or one writer. A later pull gets a slot of its own if the held tile:
/// - is blank, was invalidated, or its part of the source was written since;
/// - had its edits dropped, or pushed to another array;
/// - had a push or a write-back that failed or was cancelled;
/// - has a halo that a push has touched, even a push of the same tile.
///
/// If a tile is then in two slots, the one that is pushed last wins.
///
/// **Failures that nobody waits for** go to the error handler, which must not use the pad or its
/// source. A failed pull is not reported if its request ended during unwinding and was never lent.
///
/// **Cost.** Once the engine's threads have started, a request starts no thread and allocates
/// nothing. The pad starts with records for three requests a slot, and adds more if more are alive
/// at once. Its size does not depend on the number of tiles in the array.
template <class T, std::size_t Rank, backend B>
class scratchpad {
  using state = detail::pad_state<T, Rank, B>;
  using storage = typename state::storage;

 public:
  using value_type = std::remove_const_t<T>;   ///< The element.
  using tile_type = tile<T, Rank, B>;          ///< A held tile.
  using pull_type = pending_tile<T, Rank, B>;  ///< A pull in flight.
  using push_type = pending_push<T, Rank, B>;  ///< A push in flight.

  /// Allocates the slots from `policy`. Without `engine`, the policy's default does the copies.
  /// @throws std::invalid_argument unless there are 1 to 2^24; what allocating a buffer throws.
  template <engine_for<B>... Engine>
    requires(sizeof...(Engine) <= 1)
  scratchpad(const tiled_array<T, Rank>& source, size_arg slot_count, const B& policy,
             Engine... engine)
      : state_{start(source, {slot_count, source.tiles().slot_size(), policy},
                     std::move(engine)...)} {}

  /// The same over `tiled_array{source, tiles}`.
  template <detail::tile_source Source, engine_for<B>... Engine>
    requires(sizeof...(Engine) <= 1)
  scratchpad(Source&& source, const tiling<Rank>& tiles, size_arg slot_count, const B& policy,
             Engine... engine)
      : scratchpad{tiled_array<T, Rank>{std::forward<Source>(source), tiles}, slot_count, policy,
                   std::move(engine)...} {}

  /// Uses the caller's buffers, which must outlive the pad and its tiles. Each gives as many slots
  /// of `slot_size()` elements as fit into the smallest, or one where the policy cannot split.
  /// @throws std::invalid_argument if there is none, one is too small, or their policies differ.
  template <engine_for<B>... Engine>
    requires(sizeof...(Engine) <= 1)
  scratchpad(const tiled_array<T, Rank>& source, std::span<buffer<value_type, B>> memory,
             Engine... engine)
      : state_{start(source, {memory, source.tiles().slot_size()}, std::move(engine)...)} {}

  /// The same with one buffer.
  template <engine_for<B>... Engine>
    requires(sizeof...(Engine) <= 1)
  scratchpad(const tiled_array<T, Rank>& source, buffer<value_type, B>& memory, Engine... engine)
      : scratchpad{source, std::span{&memory, 1}, std::move(engine)...} {}

  /// How the array is cut.
  [[nodiscard]] const tiling<Rank>& tiles() const noexcept { return state_->source.tiles(); }
  /// The number of slots.
  [[nodiscard]] std::size_t slot_count() const noexcept { return state_->slot_memory.count(); }
#pragma push_macro("slots")
#undef slots
  /// The same, for programs in which Qt has not made this word a macro.
  [[nodiscard]] std::size_t slots() const noexcept { return slot_count(); }
#pragma pop_macro("slots")
  /// The policy whose memory the slots are.
  [[nodiscard]] const B& policy() const noexcept { return state_->slot_memory.policy(); }

  /// Starts to fetch a tile, or shares its slot if it is resident or on its way. When slots are
  /// only waiting for copies, it queues behind them.
  /// @throws scratch_full if every slot is held; std::out_of_range if there is no such tile.
  [[nodiscard]] pull_type pull(const tile_id<Rank>& id) {
    return request(detail::job_kind::pull, id);
  }

  /// Like `pull`, but fetches nothing unless the first guard reads. An `overwrite` guard finds
  /// zeros. If no guard is taken, a push writes nothing. A tile that is resident or on its way is
  /// shared instead, as by `pull`.
  [[nodiscard]] pull_type pull(const tile_id<Rank>& id, overwrite_t /*access*/) {
    return request(detail::job_kind::blank_pull, id);
  }

  /// `pull(id).get()`.
  [[nodiscard]] tile_type pull_now(const tile_id<Rank>& id) { return pull(id).get(); }

  /// Starts to write the tile's interior to the array, behind the work of its loans, and then frees
  /// the slot. Resident tiles whose halo it touches are forgotten.
  push_type push(tile_type&& held) {
    return send(detail::job_kind::push, held, state_->source, held.origin());
  }

  /// Pushes the interior to `origin` in another array, whatever its tiling. Such pushes are not
  /// ordered among themselves. Wait for the push before you use that array.
  /// @throws std::out_of_range if it does not fit there.
  /// @throws std::invalid_argument if `target` overlaps the pad's own source.
  push_type push(tile_type&& held, const tiled_array<value_type, Rank>& target,
                 const coordinates<Rank>& origin) {
    for (std::size_t d = 0; d < Rank; ++d) {
      detail::check_range(origin[d], held.interior()[d], target.tiles().extents()[d]);
    }
    if (overlap(detail::internals::of(target).access,
                detail::internals::of(state_->source).access)) {
      throw std::invalid_argument{"the target overlaps the pad's source; push without a target"};
    }
    return send(detail::job_kind::push_elsewhere, held, target, origin);
  }

  /// Pushes and waits.
  /// @throws what the copy threw; `held` then still has the tile.
  void push_now(tile_type&& held) {
    push_type pushed = push(std::move(held));
    try {
      pushed.get();
    } catch (...) {
      held = pushed.reclaim();
      throw;
    }
  }

  /// Like `push`, but the caller keeps the tile. Its next guard waits for the copy.
  push_type write_back(tile_type& held) {
    return send(detail::job_kind::write_back, held, state_->source, held.origin());
  }

  /// Gives up a tile without writing it. If it was edited, the next pull fetches it afresh.
  void drop(tile_type&& held) { own(held).drop(); }

  /// Forgets the resident tiles, after something other than seam has written the source. Held tiles
  /// keep their contents.
  void invalidate() noexcept { state_->forget_all(); }

  /// Forgets one tile, and those whose halo touches it.
  /// @throws std::out_of_range if there is no such tile.
  void invalidate(const tile_id<Rank>& id) { state_->forget(tiles().index_of(id)); }

  /// Waits for the copies that were requested before this call. Called from a `box_source`, it
  /// leaves out the copy that it is part of, and those that wait for that one.
  void drain() noexcept { state_->drain(); }

  /// Drains the pad, forgets its tiles and points it at another array with the same tiling. No
  /// other thread may use the pad meanwhile.
  /// @throws coherence_error if a tile or a request is still alive.
  /// @throws std::invalid_argument if the tilings differ.
  void set_source(const tiled_array<T, Rank>& source) {
    if (source.tiles() != tiles()) {
      throw std::invalid_argument{
          "set_source needs an array with the pad's tiling; make a new pad for another"};
    }
    state_->reset();
    state_->watch(source, true);
  }

 private:
  friend detail::internals;
  using handle = detail::job_handle<T, Rank, B>;

  [[nodiscard]] state& internal() noexcept { return *state_; }

  struct closer {
    void operator()(state* pad) const noexcept { pad->close(); }
  };

  template <class Engine>
  static state* start(const tiled_array<T, Rank>& source, storage&& memory, Engine engine) {
    return new detail::driven_pad<T, Rank, B, Engine>{source, std::move(memory), std::move(engine)};
  }

  static state* start(const tiled_array<T, Rank>& source, storage&& memory) {
    auto engine = default_engine(memory.policy());
    return start(source, std::move(memory), std::move(engine));
  }

  handle& own(tile_type& held) const {
    handle& hold = detail::internals::of(held);
    (void)hold.job();
    if (&hold.pad() != state_.get()) {
      throw std::invalid_argument{"this tile is another scratchpad's; give it back to that one"};
    }
    return hold;
  }

  pull_type request(detail::job_kind kind, const tile_id<Rank>& id) {
    const tile_shape<Rank> shape = tiles()[id];
    state_->before_pull(shape);
    detail::tile_job& entry = state_->pull(kind, shape.index(), [&](detail::tile_job& job) {
      state::job_type::of(job).set_pull(shape, state_->source);
    });
    return detail::internals::make<pull_type>(shape, handle{*state_, entry});
  }

  template <class Target>
  push_type send(detail::job_kind kind, tile_type& held, const Target& target,
                 const coordinates<Rank>& origin) {
    static_assert(!std::is_const_v<T>,
                  "seam: a scratchpad over const data cannot push; drop the tile, or give a "
                  "box_source write(box, first)");
    handle& hold = own(held);
    const detail::array_bytes written =
        state_->before_push(held, target, origin, kind == detail::job_kind::push_elsewhere);
    detail::tile_job& pushed = state_->push(kind, hold.job(), [&](detail::tile_job& job) {
      job.unsaved = job.unsaved || hold.has_edited();
      if constexpr (!std::is_const_v<T>)
        state::job_type::of(job).set_push(held, target, origin, written);
    });
    kind == detail::job_kind::write_back ? hold.mark_saved() : hold.forget();
    return detail::internals::make<push_type>(held, handle{*state_, pushed});
  }

  std::unique_ptr<state, closer> state_;
};

/// Deduces the element from the source.
template <class Source, std::size_t Rank, backend B, class... Engine>
scratchpad(Source&&, const tiling<Rank>&, size_arg, const B&, Engine...)
    -> scratchpad<detail::source_element_t<Source>, Rank, B>;

}  // namespace seam
