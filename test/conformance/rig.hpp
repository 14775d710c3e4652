#pragma once

#include <catch2/catch_test_macros.hpp>

#include <seam/seam.hpp>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <mutex>
#include <numeric>
#include <span>
#include <thread>
#include <vector>

namespace seam::test {

/// What the conformance suite needs of a policy's surroundings. Each test makes a new rig, whose
/// constructor skips the test if the hardware is missing.
///
/// - `policy` is the policy under test.
/// - `add(to, from, amount)` enqueues `to[i] = from[i] + amount` on two loans of `int`, which may
///   be one and the same. It takes loans of any adaptor over the policy, from any thread.
/// - `hold()`, if present, stalls the queue, and returns the function that lets it go on; that is
///   called from another thread. It may skip the test.
/// - `require_threads()`, if present, skips the test if the runtime cannot take several threads.
template <class Rig>
concept conformance_rig = std::default_initializable<Rig> && backend<decltype(Rig::policy)>;

template <class Rig>
using policy_t = decltype(Rig::policy);

template <class Rig>
concept has_queue = requires(Rig& rig) { rig.hold(); };

/// The same surroundings, with an adaptor on the policy.
template <class Rig, template <class> class Adaptor>
struct adapted : Rig {
  Adaptor<policy_t<Rig>> policy{Rig::policy};
};

/// A stalled queue. It goes on when told, or else after `limit`, so that a wrong wait fails a test
/// and does not hang it.
class stall {
 public:
  static constexpr std::chrono::milliseconds briefly{40};

  explicit stall(std::function<void()> resume,
                 std::chrono::milliseconds limit = std::chrono::seconds{20})
      : timer_{[this, limit, resume = std::move(resume)] {
          std::unique_lock lock{mutex_};
          told_.wait_for(lock, limit, [this] { return ending_; });
          stalled_ = false;
          resume();
        }} {}

  stall(const stall&) = delete;
  stall& operator=(const stall&) = delete;
  ~stall() { end(); }

  [[nodiscard]] bool stalled() const { return stalled_; }

  void end() {
    {
      const std::lock_guard lock{mutex_};
      ending_ = true;
    }
    told_.notify_one();
    if (timer_.joinable()) timer_.join();
  }

 private:
  std::mutex mutex_;
  std::condition_variable told_;
  bool ending_ = false;
  std::atomic<bool> stalled_{true};
  std::thread timer_;
};

inline std::vector<int> counting(std::size_t count, int first = 0) {
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// `values` with `amount` added to `count` of them from `offset`.
inline std::vector<int> raised(std::vector<int> values, std::size_t offset, std::size_t count,
                               int amount) {
  for (int& value : std::span{values}.subspan(offset, count)) value += amount;
  return values;
}

inline std::vector<int> contents(std::span<const int> values) {
  return {values.begin(), values.end()};
}

template <backend B>
std::vector<int> contents(const buffer<int, B>& data) {
  return contents(data.map(read_only));
}

inline void count_into(std::span<int> values, int first = 0) {
  std::iota(values.begin(), values.end(), first);
}

template <backend B>
void count_into(buffer<int, B>& data, int first = 0) {
  auto mapped = data.map(overwrite);
  count_into(mapped, first);
}

template <backend B>
buffer<int, B> counting_buffer(std::size_t count, const B& policy) {
  buffer<int, B> data{count, policy};
  count_into(data);
  return data;
}

template <backend B>
vector<int, B> counting_vector(std::size_t count, const B& policy) {
  vector<int, B> data(count, policy);
  count_into(data);
  return data;
}

/// One loan, one kernel.
template <class Rig, class Data, class... Range>
void add_to(Rig& rig, Data& data, int amount, Range... range) {
  const auto loan = lend(data, read_write, range...);
  rig.add(loan, loan, amount);
}

}  // namespace seam::test
