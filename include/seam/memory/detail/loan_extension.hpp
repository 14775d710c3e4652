#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include <seam/memory/detail/loan_claim.hpp>
#include <seam/memory/detail/range_tree.hpp>
#include <seam/memory/driver_traits.hpp>

namespace seam::detail {

/// A driver whose loans can take in further queues.
template <class D>
concept extends_loans = requires(D& d, const typename driver_traits<D>::queue_type& queue) {
  d.fork(queue);
  d.join(queue);
};

/// The further queues of one loan. Its block lists it, so that a copy finds them from any slice of
/// the loan, however the loan has been moved since.
template <driver D>
class loan_extension {
 public:
  using queue_type = typename driver_traits<D>::queue_type;

  loan_extension(block<D>& target, const handover& range) noexcept
      : target_{target}, range_{range} {
    const std::lock_guard lock{target.mutex};
    target.extensions.insert(*this);
  }

  loan_extension(const loan_extension&) = delete;
  loan_extension& operator=(const loan_extension&) = delete;

  ~loan_extension() {
    const std::lock_guard lock{target_.mutex};
    target_.extensions.erase(*this);
  }

  void add(const queue_type& queue) {
    target_.owner.driver.fork(queue);
    const std::lock_guard lock{target_.mutex};
    queues_.push_back({queue, observer_of<D>::last_capture()});
  }

  /// Puts the policy's queue behind the others, so that its fences speak for them all.
  void join() {
    for (const further_queue& each : queues_) {
      const claim loan{
          .change = range_, .kind = claim_kind::loan, .last_capture = each.last_capture};
      observer_of<D>::queue_leaves_loan(target_, loan, each.queue);
    }
    const std::lock_guard lock{target_.mutex};
    for (; !queues_.empty(); queues_.pop_back()) target_.owner.driver.join(queues_.back().queue);
  }

  /// Calls `visit(queue)` for the further queues of every loan that overlaps a range of `target`.
  template <class Visit>
  static void for_each_queue(block<D>& target, std::size_t offset, std::size_t bytes, Visit visit) {
    const std::lock_guard lock{target.mutex};
    target.extensions.for_each_overlap(offset, offset + bytes, false, [&](loan_extension& loan) {
      for (const further_queue& each : loan.queues_) visit(each.queue);
    });
  }

  // What `range_tree` needs.
  [[nodiscard]] std::size_t begin() const noexcept { return range_.offset; }
  [[nodiscard]] std::size_t end() const noexcept { return range_.offset + range_.bytes; }
  [[nodiscard]] bool writes() const noexcept { return range_.mode != access_mode::read_only; }
  tree_links<loan_extension> links;

 private:
  struct further_queue {
    queue_type queue;
    std::uint64_t last_capture;  // The last `seam::capture` that began before it was added.
  };

  block<D>& target_;
  handover range_;
  std::vector<further_queue> queues_;
};

}  // namespace seam::detail
