#pragma once

#include <cstddef>
#include <mutex>
#include <utility>
#include <vector>

#include <seam/core/detail/block.hpp>
#include <seam/core/driver_traits.hpp>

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
      : target_{target}, offset_{range.offset}, end_{range.offset + range.bytes} {
    const std::lock_guard lock{target.mutex};
    next_ = std::exchange(target.extensions, this);
  }

  loan_extension(const loan_extension&) = delete;
  loan_extension& operator=(const loan_extension&) = delete;

  ~loan_extension() {
    const std::lock_guard lock{target_.mutex};
    loan_extension** link = &target_.extensions;
    while (*link != this) link = &(*link)->next_;
    *link = next_;
  }

  void add(const queue_type& queue) {
    target_.owner.driver.fork(queue);
    const std::lock_guard lock{target_.mutex};
    queues_.push_back(queue);
  }

  /// Puts the policy's queue behind the others, so that its fences speak for them all.
  void end() {
    const std::lock_guard lock{target_.mutex};
    for (; !queues_.empty(); queues_.pop_back()) target_.owner.driver.join(queues_.back());
  }

  /// Calls `visit(queue)` for the further queues of every loan that overlaps a range of `target`.
  template <class Visit>
  static void for_each_queue(block<D>& target, std::size_t offset, std::size_t bytes, Visit visit) {
    const std::lock_guard lock{target.mutex};
    for (const loan_extension* each = target.extensions; each != nullptr; each = each->next_) {
      if (each->end_ <= offset || offset + bytes <= each->offset_) continue;
      for (const queue_type& queue : each->queues_) visit(queue);
    }
  }

 private:
  block<D>& target_;
  std::size_t offset_;
  std::size_t end_;
  loan_extension* next_ = nullptr;
  std::vector<queue_type> queues_;
};

}  // namespace seam::detail
