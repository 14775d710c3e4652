// seam::copy at every size, beside each method that a user could write for it, all to completion.
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <seam/cuda.hpp>

#include "cuda/raw.hpp"
#include "support/rows.hpp"
#include "support/streaming.hpp"

namespace bulk_copy {

using namespace seam::bench;
using seam::cuda_gdr;

/// One copy's two ends.
template <seam::backend B>
struct job {
  job(const B& gpu, const stream_data& data, std::size_t size, bool up)
      : upload{up},
        pinned{&data == &pinned_data()},
        bytes{size},
        in{data.in.first(size / sizeof(word))},
        out{data.out.first(in.size())},
        target{in.size(), gpu},
        device{seam::lend(target, seam::read_write).data()},
        stream{gpu.queue()} {
    all_of_indices(out.size(), [this](std::size_t i) { return (out[i] = ~in[i]) != in[i]; });
    transfer(device, upload ? out.data() : pinned_data().in.data());
    gpu.finish();
  }

  void transfer(void* to, const void* from) const {
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
    check(cudaStreamSynchronize(stream));
  }

  [[nodiscard]] bool correct() const {
    const std::span<word> result = upload ? pinned_data().out : out;
    if (upload) transfer(result.data(), device);
    return all_of_indices(in.size(), [&](std::size_t i) { return result[i] == in[i]; });
  }

  bool upload;
  bool pinned;
  std::size_t bytes;
  std::span<const word> in;
  std::span<word> out;
  seam::buffer<word, B> target;
  word* device;
  cudaStream_t stream;
};

const auto by_memcpy = [](auto& copy) {
  copy.upload ? copy.transfer(copy.device, copy.in.data())
              : copy.transfer(copy.out.data(), copy.device);
};

constexpr std::size_t largest_bounce = std::size_t{16} << 20;

const auto by_bounce = [](auto& copy) {
  static std::byte* const pinned = raw_pinned<std::byte>(largest_bounce);
  if (copy.upload) std::memcpy(pinned, copy.in.data(), copy.bytes);
  copy.upload ? copy.transfer(copy.device, pinned) : copy.transfer(pinned, copy.device);
  if (!copy.upload) std::memcpy(copy.out.data(), pinned, copy.bytes);
};

const auto by_registering = [](auto& copy) {
  word* const host = copy.upload ? const_cast<word*>(copy.in.data()) : copy.out.data();
  check(cudaHostRegister(host, copy.bytes, cudaHostRegisterDefault));
  by_memcpy(copy);
  check(cudaHostUnregister(host));
};

const auto by_mapping = [](job<cuda_gdr>& copy, const seam::gdr_mapping& raw) {
  if (!copy.upload) return seam::streaming_load(copy.out.data(), raw.host(), copy.bytes);
  seam::streaming_store(raw.host(), copy.in.data(), copy.bytes);
  raw.await_arrival();
};

const auto by_seam = [](auto& copy) {
  copy.upload ? seam::copy(copy.in, copy.target) : seam::copy(copy.target, copy.out);
};

/// Stores to mapped memory are posted, so both sides wait for them to arrive. After a copy engine
/// that is a needless microsecond, which counts against the library.
const auto by_seam_on_gdr = [](job<cuda_gdr>& copy, const seam::gdr_mapping& raw) {
  by_seam(copy);
  if (copy.upload && (!copy.pinned || copy.bytes <= copy.target.policy().limits().store))
    raw.await_arrival();
};

/// The row's time is the median copy's, and its counters are the first and last deciles.
template <seam::backend B, class Method>
void measure(benchmark::State& state, job<B>& copy, const Method& method) {
  std::vector<double> seconds(
      std::clamp<std::size_t>((std::size_t{128} << 20) / copy.bytes, 3, 201));
  const std::size_t untimed = copy.bytes <= largest_bounce ? 10 : 1;
  for (std::size_t i = 0; i < untimed; ++i) method(copy);
  for (double& each : seconds) {
    const auto start = std::chrono::steady_clock::now();
    method(copy);
    each = std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count();
  }
  std::sort(seconds.begin(), seconds.end());
  for ([[maybe_unused]] auto _ : state) state.SetIterationTime(seconds[seconds.size() / 2]);
  state.counters["p10_us"] = 1e6 * seconds[seconds.size() / 10];
  state.counters["p90_us"] = 1e6 * seconds[seconds.size() - 1 - seconds.size() / 10];
  if (!copy.correct()) state.SkipWithError("wrong result");
}

/// One point of the plot, at which every method is timed.
struct point {
  bool upload;
  bool pinned;
  std::size_t bytes;
};

template <seam::backend B, class Method>
void add(const B& gpu, point at, const std::string& name, Method method) {
  const auto row = [=](benchmark::State& state) {
    job<B> copy{gpu, at.pinned ? pinned_data() : pageable_data(), at.bytes, at.upload};
    if constexpr (std::invocable<Method, job<B>&, seam::gdr_mapping>) {
      measure(state, copy,
              [&, raw = cuda_gdr::mapping_of(copy.target)](job<B>& each) { method(each, raw); });
    } else {
      measure(state, copy, method);
    }
  };
  const std::string work =
      std::string{at.upload ? "copy_up_" : "copy_down_"} + (at.pinned ? "pinned/" : "pageable/");
  benchmark::RegisterBenchmark((work + name).c_str(), row)
      ->Arg(static_cast<std::int64_t>(at.bytes))
      ->UseManualTime()
      ->Iterations(1)
      ->Repetitions(1)
      ->Unit(benchmark::kMicrosecond);
}

/// They run one after the other, because the machine's speed drifts by more than they differ.
void add_methods(point at, const seam::cuda_device& plain, const std::optional<cuda_gdr>& mapped) {
  constexpr std::size_t mebibyte = std::size_t{1} << 20;
  if (!at.pinned && at.bytes >= mebibyte) add(plain, at, "baseline_register", by_registering);
  add(plain, at, "baseline_memcpy", by_memcpy);
  if (!at.pinned && at.bytes <= largest_bounce) add(plain, at, "baseline_bounce", by_bounce);
  add(plain, at, "seam_cuda_device", by_seam);
  if (!mapped) return;
  if (at.bytes <= mapped->heap_size() / 2) add(*mapped, at, "seam_cuda_gdr", by_seam_on_gdr);
  if (at.bytes <= mebibyte) add(*mapped, at, "baseline_mapped", by_mapping);
}

const rows added{[] {
  const auto plain = seam::cuda_device::on_device(0);
  std::optional<cuda_gdr> mapped;
  std::exception_ptr lack;
  try {
    mapped = cuda_gdr::on_device(0);
  } catch (const seam::unsupported&) {
    lack = std::current_exception();
  }
  for (const bool pinned : {false, true}) {
    for (const bool upload : {true, false}) {
      for (const int power : {3, 6, 9, 12, 14, 16, 17, 18, 19, 20, 22, 24, 26, 28, 30}) {
        add_methods({upload, pinned, std::size_t{1} << power}, plain, mapped);
      }
    }
  }
  if (lack) std::rethrow_exception(lack);
}};

}  // namespace bulk_copy
