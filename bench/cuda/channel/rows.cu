// Round trips and message rates of seam::channel, what its kernel costs other work, and a soak.
// SEAM_SOAK_MESSAGES sets the soak's length, which is a million messages by default.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <future>
#include <string>
#include <vector>

#include <benchmark/benchmark.h>

#include <seam/cuda.hpp>

#include "by_hand.hpp"
#include "methods.hpp"
#include "neighbours.hpp"
#include "support/rows.hpp"

namespace seam::bench::channels {
namespace {

using clock = std::chrono::steady_clock;
using small = message<64>;
using large = message<4096>;

constexpr std::size_t depth = ring_slots;

double seconds_since(clock::time_point start) {
  return std::chrono::duration<double>{clock::now() - start}.count();
}

/// The row's time is the median of 100,000 round trips.
template <class Message, class Method, class Policy>
void round_trips(benchmark::State& state, const Policy& policy) {
  constexpr std::size_t warm_up = 1000;
  std::vector<double> times(100'000);
  vector<Message, cuda_pinned> pinned(2, cuda_pinned{policy.queue()});
  Message& request = pinned[0];
  Message& reply = pinned[1];
  for ([[maybe_unused]] auto _ : state) {
    Method method{policy, 8};
    for (std::size_t id = 0; id < warm_up + times.size(); ++id) {
      request.number(id);
      const auto start = clock::now();
      method.send(request);
      method.receive(reply);
      times[id % times.size()] = seconds_since(start);
      if (!reply.answers(id)) return state.SkipWithError("a wrong reply");
    }
    std::sort(times.begin(), times.end());
    state.SetIterationTime(times[times.size() / 2]);
  }
  for (const std::size_t percent : {10, 90, 99}) {
    state.counters["p" + std::to_string(percent) + "_us"] =
        times[times.size() * percent / 100] * 1e6;
  }
}

/// Keeps `depth` requests unanswered, and returns how many replies were wrong.
template <class Message, class Method>
std::uint64_t stream_through(Method& method, std::uint64_t count, std::uint64_t first = 0) {
  std::uint64_t wrong = 0;
  Message each;
  for (std::uint64_t sent = 0, received = 0; received < count; ++received) {
    while (sent < count && sent - received < depth) {
      each.number(first + sent++);
      method.send(each);
    }
    method.receive(each);
    wrong += each.answers(first + received) ? 0 : 1;
  }
  return wrong;
}

/// The row's time is that of one message.
template <class Method, class Policy>
void rate(benchmark::State& state, const Policy& policy) {
  constexpr std::uint64_t count = 100'000;
  for ([[maybe_unused]] auto _ : state) {
    Method method{policy, depth};
    std::uint64_t wrong = stream_through<small>(method, 1000);
    const auto start = clock::now();
    wrong += stream_through<small>(method, count, 1000);
    state.SetIterationTime(seconds_since(start) / count);
    if (wrong != 0) return state.SkipWithError("a wrong reply");
  }
}

/// The row's time is that of other work, while the method's kernel, if it keeps one, polls.
template <class Work, class Method, class Policy>
void beside(benchmark::State& state, const Policy& policy) {
  constexpr int repeats = 5;
  Work work;
  work.run();  // A kernel's first launch would wait for the channel's.
  vector<small, cuda_pinned> pinned(1, cuda_pinned{policy.queue()});
  Method method{policy, 1};
  const auto answers = [&](std::uint64_t id) {
    pinned[0].number(id);
    method.send(pinned[0]);
    method.receive(pinned[0]);
    return pinned[0].answers(id);
  };
  for ([[maybe_unused]] auto _ : state) {
    const bool answered_before = answers(0);
    const auto start = clock::now();
    for (int i = 0; i < repeats; ++i) work.run();
    state.SetIterationTime(seconds_since(start) / repeats);
    if (!answered_before || !answers(1) || !work.is_right()) state.SkipWithError("a wrong result");
  }
}

/// Twelve channels share the messages, each with a thread and a kernel, while another thread
/// uploads 256 MiB again and again, and sends 4 KiB messages through one more.
template <class Policy>
void soak(benchmark::State& state, const Policy& policy) {
  constexpr std::uint64_t channels = 12;
  constexpr std::uint64_t portion = 10'000;
  const char* const setting = std::getenv("SEAM_SOAK_MESSAGES");
  const std::uint64_t wanted = setting != nullptr ? std::stoull(setting) : 1'000'000;
  const vector<std::byte, cuda_pinned> source(256 << 20, cuda_pinned{policy.queue()});
  buffer<std::byte, cuda_device> target{source.size(), cuda_device::on_device(0)};
  copy_async(source, target).wait();
  std::vector<Policy> queues;
  for (std::uint64_t i = 0; i <= channels; ++i) queues.push_back(Policy::on_device(0));
  using each_reply = by_channel<small, Policy>;
  using batched = by_channel<small, Policy, replies::batched>;
  using large_messages = by_channel<large, Policy>;
  // A kernel's first launch would wait for the others.
  each_reply{policy, 1}, batched{policy, 1}, large_messages{policy, 1};

  for ([[maybe_unused]] auto _ : state) {
    const auto start = clock::now();
    std::atomic<std::uint64_t> wrong{0};
    std::atomic<std::uint64_t> next{0};
    std::array<std::atomic<std::uint64_t>, 2> answered{};  // One by one, and batched.
    std::vector<std::future<void>> senders;
    for (std::uint64_t i = 0; i < channels; ++i) {
      senders.push_back(std::async(std::launch::async, [&, i] {
        const auto send_all = [&](auto&& method) {
          for (std::uint64_t first = 0; (first = next.fetch_add(portion)) < wanted;) {
            wrong += stream_through<small>(method, portion, first);
            answered[i % 2] += portion;
          }
        };
        i % 2 == 0 ? send_all(each_reply{queues[i], depth}) : send_all(batched{queues[i], depth});
      }));
    }
    const auto sending = [&] {
      return std::ranges::any_of(senders, [](const std::future<void>& each) {
        return each.wait_for(std::chrono::seconds{0}) != std::future_status::ready;
      });
    };
    double uploads = 0;
    std::uint64_t large_count = 0;
    large_messages extra{queues.back(), depth};
    for (; sending(); ++uploads) {
      auto upload = copy_async(source, target);
      for (; !upload.ready(); large_count += 256) {
        wrong += stream_through<large>(extra, 256, large_count);
      }
      upload.wait();
    }
    for (std::future<void>& each : senders) each.get();
    const double seconds = seconds_since(start);
    state.SetIterationTime(seconds);
    state.counters["messages"] = static_cast<double>(answered[0] + answered[1]);
    state.counters["of_which_batched"] = static_cast<double>(answered[1]);
    state.counters["large_messages"] = static_cast<double>(large_count);
    state.counters["upload_GB_per_s"] =
        uploads * static_cast<double>(source.size()) / seconds / 1e9;
    if (wrong != 0) return state.SkipWithError("a torn, lost or repeated message");
  }
}

template <class Policy>
void add(const std::string& name, void (*row)(benchmark::State&, const Policy&),
         const Policy& policy) {
  const auto run = [row, policy](benchmark::State& state) {
    try {
      row(state, policy);
    } catch (const std::exception& failure) {
      state.SkipWithError(failure.what());
    }
  };
  benchmark::RegisterBenchmark(name.c_str(), run)
      ->Iterations(1)
      ->UseManualTime()
      ->Unit(benchmark::kMicrosecond);
}

/// The report compares a row with the baseline of its group, so the channel is in two groups:
/// beside the copies, and beside the hand-written kernel.
template <class M, class Policy>
void add_round_trips(const std::string& name, const Policy& policy) {
  const std::string size = '/' + std::to_string(sizeof(M));
  add("round_trip/" + name + size, round_trips<M, by_channel<M, Policy>>, policy);
  add("round_trip_" + name + "/seam" + size, round_trips<M, by_channel<M, Policy>>, policy);
  add("round_trip_" + name + "/baseline_polling" + size, round_trips<M, by_hand<M, Policy>>,
      policy);
}

template <class Policy>
void add_channel(const std::string& name) {
  const auto policy = Policy::on_device(0);
  add_round_trips<small>(name, policy);
  add_round_trips<large>(name, policy);
  constexpr replies batched = replies::batched;
  add("rate_" + name + "/seam", rate<by_channel<small, Policy>>, policy);
  add("rate_" + name + "/baseline_polling", rate<by_hand<small, Policy>>, policy);
  add("batched_rate_" + name + "/seam", rate<by_channel<small, Policy, batched>>, policy);
  add("batched_rate_" + name + "/baseline_polling", rate<by_hand<small, Policy, batched>>, policy);
  add("kernel_beside/" + name, beside<busy_kernel, by_channel<small, Policy>>, policy);
  add("upload_beside/" + name, beside<bulk_upload, by_channel<small, Policy>>, policy);
  add("channel_soak/" + name, soak<Policy>, policy);
}

template <class M>
void add_copies() {
  const auto policy = cuda_pinned::on_device(0);
  const std::string size = '/' + std::to_string(sizeof(M));
  add("round_trip/baseline_copies" + size, round_trips<M, by_copies<M, false>>, policy);
  add("round_trip/graph_of_copies" + size, round_trips<M, by_copies<M, true>>, policy);
}

void add_work_alone() {
  const auto policy = cuda_pinned::on_device(0);
  add("kernel_beside/baseline_alone", beside<busy_kernel, by_copies<small, false>>, policy);
  add("upload_beside/baseline_alone", beside<bulk_upload, by_copies<small, false>>, policy);
}

const rows work_alone{add_work_alone};
const rows small_copies{add_copies<small>};
const rows large_copies{add_copies<large>};
const rows on_gdr{[] { add_channel<cuda_gdr>("cuda_gdr"); }};
const rows on_pinned{[] { add_channel<cuda_pinned>("cuda_pinned"); }};

}  // namespace
}  // namespace seam::bench::channels
