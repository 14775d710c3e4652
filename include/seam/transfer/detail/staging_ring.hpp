#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <initializer_list>
#include <utility>

#include <seam/shape/size.hpp>

namespace seam::detail {

/// What `staging_ring` knows of one part. An upload is copied into the ring and then sent over the
/// link; a download arrives over the link and is then copied out.
struct ring_entry {
  /// Parts start on a page, so that `O_DIRECT` can read into them.
  static constexpr std::size_t alignment = 4096;

  std::size_t bytes = 0;       ///< In the ring. 0 if the threads have nothing to copy.
  std::uint64_t position = 0;  ///< Counts on past the ring's end.
  std::size_t claimed = 0;     ///< The bytes that threads have taken on.
  std::size_t copied = 0;      ///< Those that they have finished.
  bool issued = false;         ///< It is enqueued on the link.
  bool arrived = false;        ///< The link has finished with it, or has failed.
};

/// The order of the parts of one direction, and their places in a ring of pinned memory. It has no
/// lock and makes no call, and no question takes longer for a longer queue.
///
/// A `Part` is a `ring_entry` with a `next` pointer and the size of a `piece`.
/// A place is fixed on `append`, long before it is free, so that a part can be enqueued early.
/// Parts are recycled and never freed, so a pointer to one stays safe to read.
template <class Part>
class staging_ring {
 public:
  staging_ring(bool uploads, std::size_t capacity) noexcept
      : uploads_{uploads}, capacity_{capacity} {}

  [[nodiscard]] std::size_t capacity() const noexcept { return capacity_; }
  [[nodiscard]] std::size_t offset_of(const Part& part) const noexcept {
    return static_cast<std::size_t>(part.position % capacity_);
  }

  /// Makes sure that `count` calls of `take` will succeed.
  void reserve(std::size_t count) {
    while (spares_ < count) recycle(parts_.emplace_front());
  }

  [[nodiscard]] Part& take() noexcept {
    --spares_;
    return *std::exchange(spare_, spare_->next);
  }

  void recycle(Part& part) noexcept {
    part.next = std::exchange(spare_, &part);
    ++spares_;
  }

  /// `bytes` is at most the capacity.
  void append(Part& part, std::size_t bytes) noexcept {
    const std::uint64_t left = capacity_ - end_ % capacity_;
    if (bytes > left) end_ += left;
    static_cast<ring_entry&>(part) = {.bytes = bytes, .position = end_};
    part.next = nullptr;
    end_ += round_up(bytes, ring_entry::alignment);
    if (oldest_ != nullptr) newest_->next = &part;
    newest_ = &part;
    for (Part** cursor : {&oldest_, &in_use_, &to_claim_, &to_issue_, &to_arrive_}) {
      if (*cursor == nullptr) *cursor = &part;
    }
  }

  /// Moves the cursors on. Call it after changing any part, and before asking anything.
  void advance() noexcept {
    skip(to_claim_, [](const Part& part) { return part.claimed == part.bytes; });
    skip(to_issue_, [](const Part& part) { return part.issued; });
    skip(to_arrive_, [](const Part& part) { return part.arrived; });
    skip(in_use_, [](const Part& part) { return part.arrived && part.copied == part.bytes; });
  }

  /// The part that a thread should copy from next, if any.
  [[nodiscard]] Part* claimable() const noexcept {
    return may_copy(to_claim_) ? to_claim_ : nullptr;
  }

  /// The pieces that threads could start on now, counted over a few parts.
  [[nodiscard]] std::size_t backlog() const noexcept {
    std::size_t pieces = 0;
    const Part* part = to_claim_;
    for (int i = 0; i < 4 && may_copy(part); ++i, part = part->next) {
      pieces += (part->bytes - part->claimed + part->piece - 1) / part->piece;
    }
    return pieces;
  }

  /// The next part for the link, whether or not it is `ready`.
  [[nodiscard]] Part* unissued() const noexcept { return to_issue_; }
  [[nodiscard]] bool ready(const Part& part) const noexcept {
    return uploads_ ? part.copied == part.bytes : has_room(part);
  }

  /// Whether all parts that lie before the position `end` are `ready`.
  [[nodiscard]] bool ready_up_to(std::uint64_t end) const noexcept {
    const Part* part = in_use_;
    if (!uploads_) return part == nullptr || end <= part->position + capacity_;
    while (part != nullptr && part->position < end && ready(*part)) part = part->next;
    return part == nullptr || part->position >= end;
  }

  /// The part with which those from `first` on cover half the ring, or `last` if that comes sooner.
  /// They all fit into the ring at once.
  [[nodiscard]] Part& half_ring_from(Part& first, const Part& last) const noexcept {
    const auto span_to = [&](const Part& end) { return end.position + end.bytes - first.position; };
    Part* end = &first;
    while (end != &last && span_to(*end) < capacity_ / 2 && span_to(*end->next) <= capacity_) {
      end = end->next;
    }
    return *end;
  }

  /// Notes that the link has finished with all that lies before `position`.
  void arrive_before(std::uint64_t position) noexcept {
    Part* part = to_arrive_;
    for (; part != nullptr && part->position < position; part = part->next) part->arrived = true;
  }

  /// The oldest part that is on the link, if any.
  [[nodiscard]] Part* in_flight() const noexcept {
    return to_arrive_ != to_issue_ ? to_arrive_ : nullptr;
  }

  /// Takes out the oldest part if nothing is left to do for it.
  [[nodiscard]] Part* pop_finished() noexcept {
    return oldest_ != in_use_ ? std::exchange(oldest_, oldest_->next) : nullptr;
  }

 private:
  template <class Passed>
  static void skip(Part*& cursor, Passed passed) noexcept {
    while (cursor != nullptr && passed(*cursor)) cursor = cursor->next;
  }

  [[nodiscard]] bool has_room(const Part& part) const noexcept {
    return part.bytes == 0 || part.position + part.bytes - in_use_->position <= capacity_;
  }

  [[nodiscard]] bool may_copy(const Part* part) const noexcept {
    return part != nullptr && (uploads_ ? has_room(*part) : part->arrived);
  }

  bool uploads_;
  std::size_t capacity_;
  std::uint64_t end_ = 0;
  // Each cursor is the first part that has not passed its stage.
  Part* oldest_ = nullptr;
  Part* in_use_ = nullptr;
  Part* to_claim_ = nullptr;
  Part* to_issue_ = nullptr;
  Part* to_arrive_ = nullptr;
  Part* newest_ = nullptr;
  Part* spare_ = nullptr;
  std::size_t spares_ = 0;
  std::forward_list<Part> parts_;
};

}  // namespace seam::detail
