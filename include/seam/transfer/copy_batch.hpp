#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <seam/transfer/copy_async.hpp>

namespace seam {

namespace detail {

/// One copy of a batch, whatever its ends.
class batch_entry {
 public:
  virtual ~batch_entry() = default;

  /// Throws what `start` would refuse, and moves nothing.
  virtual void check() const = 0;
  [[nodiscard]] virtual pending_job start() const = 0;
  /// Tells the target that the batch has failed.
  virtual void interrupt() const noexcept = 0;
};

template <transfer_end From, transfer_end To>
class batch_entry_of final : public batch_entry {
 public:
  batch_entry_of(From from, To to, source_site where) noexcept
      : from_{std::move(from)}, to_{std::move(to)}, where_{where} {}

  void check() const override {
    refuse_start(from_, access_mode::read_only, where_);
    refuse_start(to_, access_mode::overwrite, where_);
  }

  [[nodiscard]] pending_job start() const override { return start_copy(from_, to_, where_); }

  void interrupt() const noexcept override {
    if constexpr (!is_on_device<To>) to_.side.note_failure(false);
  }

 private:
  From from_;
  To to_;
  source_site where_;
};

}  // namespace detail

/// Copies of any sizes and between any ends, which `copy` or `copy_async` makes side by side, with
/// one completion. Where they share bytes, they take effect in the order in which they were added.
/// A batch may be run any number of times, and may end before its copies do. If some copies fail,
/// the others still run. A loan that has ended is refused. A batch cannot be captured in a graph.
class copy_batch {
 public:
  /// Adds what `copy(from, to)` would do. A temporary range or source is moved into the batch, and
  /// a file gets another handle there. The memory of any other end must stay where it is for as
  /// long as the batch is used, though the buffer or vector that owns it may be moved.
  /// @throws std::invalid_argument as `copy` does; the batch is then as it was.
  template <copy_end From, copy_end To>
  void add(From&& from, To&& to, source_site where = source_site::here()) try {
    if (!detail::check_operands(from, to)) return;
    auto source = detail::lasting_end_of(std::forward<From>(from));
    auto target = detail::lasting_end_of(std::forward<To>(to));
    detail::refuse_mismatch(source, target);
    using entry = detail::batch_entry_of<decltype(source), decltype(target)>;
    entries_.push_back(std::make_shared<const entry>(std::move(source), std::move(target), where));
  } catch (...) {
    detail::interrupt_target(to);
    throw;
  }

  /// The number of copies, not counting those of no elements.
  [[nodiscard]] std::size_t size() const noexcept { return entries_.size(); }
  /// Whether there is nothing to copy.
  [[nodiscard]] bool empty() const noexcept { return entries_.empty(); }
  /// Removes all the copies.
  void clear() noexcept { entries_.clear(); }

 private:
  friend detail::internals;
  [[nodiscard]] const auto& internal() const noexcept { return entries_; }

  std::vector<std::shared_ptr<const detail::batch_entry>> entries_;
};

/// Starts all the copies of a batch, as `copy_async` starts one. If any fails, the result throws
/// the first failure once all are over.
/// @throws what `copy` throws before it moves any data. A guard that conflicts with any of the
/// copies is found before the first of them starts.
[[nodiscard]] inline pending_copy copy_async(const copy_batch& batch) {
  const auto& entries = detail::internals::of(batch);
  const detail::trace_range range{"copy batch"};
  detail::pending_job all;
  try {
    for (const auto& each : entries) each->check();
    all.reserve(entries.size());
    for (const auto& each : entries) all.add(each->start());
  } catch (...) {
    detail::failure_of([&] { all.wait(); });  // The batch has one failure, which is this one.
    for (const auto& each : entries) each->interrupt();
    throw;
  }
  return detail::internals::make<pending_copy>(std::move(all));
}

/// Makes all the copies of a batch, and waits for them.
/// @throws what `copy_async` of a batch and its `wait` throw.
inline void copy(const copy_batch& batch) { copy_async(batch).wait(); }

}  // namespace seam
