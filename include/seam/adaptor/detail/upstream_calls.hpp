#pragma once

#include <condition_variable>
#include <cstddef>
#include <mutex>

namespace seam::detail {

/// The calls that a pool is making upstream, without its lock. That lock guards this.
class upstream_calls {
 public:
  using lock_type = std::unique_lock<std::mutex>;

  /// Drops the lock for one call. `bytes` of the limit are set aside meanwhile.
  class call {
   public:
    call(upstream_calls& all, std::size_t bytes, lock_type& lock) noexcept
        : all_{all}, bytes_{bytes}, lock_{lock} {
      ++all.count_;
      all.on_order_ += bytes;
      lock.unlock();
    }

    call(const call&) = delete;
    call& operator=(const call&) = delete;

    ~call() {
      lock_.lock();
      all_.on_order_ -= bytes_;
      --all_.count_;
      all_.ended_.notify_all();
    }

   private:
    upstream_calls& all_;
    std::size_t bytes_;
    lock_type& lock_;
  };

  [[nodiscard]] bool any() const noexcept { return count_ != 0; }

  /// The bytes that the calls in progress are allocating. They count towards the limit, but not yet
  /// as held.
  [[nodiscard]] std::size_t on_order() const noexcept { return on_order_; }

  void wait_for_one(lock_type& lock) { ended_.wait(lock); }

 private:
  std::condition_variable ended_;
  std::size_t count_ = 0;
  std::size_t on_order_ = 0;
};

}  // namespace seam::detail
