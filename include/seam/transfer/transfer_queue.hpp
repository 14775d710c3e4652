#pragma once

#include <seam/memory/detail/intrusive_list.hpp>
#include <seam/transfer/transfer.hpp>

namespace seam {

/// A first-in first-out queue of transfers that allocates nothing, for engines. A transfer is in
/// one queue at a time. It has no lock of its own.
class transfer_queue {
 public:
  /// An empty queue.
  transfer_queue() = default;
  transfer_queue(const transfer_queue&) = delete;
  transfer_queue& operator=(const transfer_queue&) = delete;

  /// Whether it holds nothing.
  [[nodiscard]] bool empty() const noexcept { return list_.empty(); }
  /// The oldest transfer, or null.
  [[nodiscard]] transfer* front() const noexcept { return list_.front(); }
  /// Appends `job`.
  void push(transfer& job) noexcept { list_.push(job); }
  /// Takes out the oldest transfer, or returns null.
  transfer* pop() noexcept { return list_.pop(); }
  /// Takes `job` out in constant time. Returns false if it is not in this queue.
  bool remove(transfer& job) noexcept { return list_.remove(job); }

 private:
  detail::intrusive_list<transfer, &transfer::links_> list_;
};

}  // namespace seam
