// The time of 64 matrix products, alone and while blocks swap in and out as fast as they can.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <cublas_v2.h>

#include "cuda/scattered/host_memory.hpp"
#include "support/rows.hpp"

namespace beside_product {

using namespace seam::bench;
using clock = std::chrono::steady_clock;

void check_blas(cublasStatus_t status) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  throw std::runtime_error{"cuBLAS failed with status " + std::to_string(status)};
}

/// Adds products of two half-precision matrices of ones to a matrix of `float`.
class products {
 public:
  products() {
    cublasHandle_t handle = nullptr;
    check_blas(cublasCreate(&handle));
    blas_.reset(handle);
    check_blas(cublasSetStream(handle, gpu_.queue()));
    constexpr std::uint16_t half_one = 0x3C00;
    seam::fill(factors_, half_one);
  }

  void prepare() {
    seam::fill(sum_, 0.0F);
    gpu_.finish();
  }

  void run() {
    const auto factors = seam::lend(factors_, seam::read_only);
    const auto sum = seam::lend(sum_, seam::read_write);
    const float one = 1;
    for (int i = 0; i < count; ++i) {
      check_blas(cublasGemmEx(blas_.get(), CUBLAS_OP_T, CUBLAS_OP_N, n, n, n, &one, factors.data(),
                              CUDA_R_16F, n, factors.data() + elements, CUDA_R_16F, n, &one,
                              sum.data(), CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    }
    check(cudaStreamSynchronize(gpu_.queue()));
  }

  bool correct() {
    seam::copy(sum_, result_);
    return all_of_indices(elements, [got = result_.data()](std::size_t i) {
      return got[i] == static_cast<float>(n * count);
    });
  }

 private:
  static constexpr int n = 8192;
  static constexpr int count = 64;
  static constexpr std::size_t elements = std::size_t{n} * n;

  seam::cuda_device gpu_ = open_gpu();
  seam::buffer<std::uint16_t, seam::cuda_device> factors_{2 * elements, gpu_};
  seam::buffer<float, seam::cuda_device> sum_{elements, gpu_};
  std::vector<float> result_ = std::vector<float>(elements);
  std::unique_ptr<std::remove_pointer_t<cublasHandle_t>, released_by<cublasDestroy>> blas_;
};

/// A thread that sends 128 MiB of blocks up and as many others down, again and again.
class swapper {
 public:
  swapper(store_source store, std::size_t block_bytes) : store_{store}, block_bytes_{block_bytes} {}
  swapper(const swapper&) = delete;
  swapper& operator=(const swapper&) = delete;
  ~swapper() { stopping_ = true; }

  /// Returns once the swap is under way.
  void start() {
    // The thread is still running if the last pass has failed.
    stopping_ = true;
    thread_ = {};
    // New arrays, because the check of a download needs blocks that no upload has changed.
    arrays_ = std::make_unique<block_arrays<seam::cuda_device>>(gpu_, store_, block_bytes_);
    const std::size_t count = bytes_each_way / block_bytes_;
    const block_move both = arrays_->draw(direction::up, 2 * count);
    moves_ = {both.part(0, count), both.part(count, count)};
    moves_[1].way = direction::down;
    stopping_ = false;
    swaps_ = 0;
    thread_ = std::async(std::launch::async, [this] { swap_until_stopped(); });
    while (swaps_ == 0) {
      if (thread_.wait_for(std::chrono::milliseconds{1}) == std::future_status::ready)
        thread_.get();
    }
  }

  /// Runs `work`, and gives the swap's rate meanwhile, in GB/s each way.
  template <class Work>
  double rate_during(const Work& work) const {
    const std::size_t before = swaps_;
    const auto began = clock::now();
    work();
    const std::chrono::duration<double, std::nano> spent = clock::now() - began;
    return static_cast<double>((swaps_ - before) * bytes_each_way) / spent.count();
  }

  /// Stops, and says whether the blocks have arrived.
  bool stop() {
    stopping_ = true;
    thread_.get();
    const bool downloaded = arrays_->arrived(moves_[1]);
    return arrays_->arrived(moves_[0]) && downloaded;
  }

 private:
  static constexpr std::size_t bytes_each_way = std::size_t{128} << 20U;

  /// The next swap is started before the last is waited for, so that the link is never idle.
  void swap_until_stopped() {
    const auto start_both = [this] {
      std::vector<seam::pending_copy> both;
      for (const block_move& move : moves_) {
        arrays_->with_ends(move, [&](const auto& from, const auto& to) {
          both.push_back(seam::copy_async(from, to));
        });
      }
      return both;
    };
    std::vector<seam::pending_copy> last = start_both();
    for (; !stopping_; ++swaps_) {
      std::vector<seam::pending_copy> next = start_both();
      seam::wait_all(last);
      last = std::move(next);
    }
    seam::wait_all(last);
  }

  store_source store_;
  std::size_t block_bytes_;
  seam::cuda_device gpu_ = open_gpu();
  std::unique_ptr<block_arrays<seam::cuda_device>> arrays_;
  std::array<block_move, 2> moves_{};
  std::atomic<bool> stopping_{false};
  std::atomic<std::size_t> swaps_{0};
  std::future<void> thread_;  // Last, so that it ends before what it uses.
};

passes alone() {
  const auto work = std::make_shared<products>();
  return {.prepare = [=] { work->prepare(); },
          .run = [=] { work->run(); },
          .correct = [=] { return work->correct(); }};
}

passes beside_swap(store_source store, std::size_t block_bytes) {
  const passes work = alone();
  const auto swap = std::make_shared<swapper>(store, block_bytes);
  const auto rate = std::make_shared<double>();
  return {.prepare =
              [=] {
                work.prepare();
                swap->start();
              },
          .run = [=] { *rate = swap->rate_during(work.run); },
          .correct = [=] { return swap->stop() && work.correct(); },
          .note = [=](benchmark::UserCounters& counters) { counters["swap_GB_per_s"] = *rate; }};
}

const rows added{[] {
  require_gpu();
  add_passes("matrix_product/baseline_alone", 0, alone);
  for (const named_store& host : both_stores) {
    for (const std::size_t kibibytes : {2U, 256U}) {
      add_passes("matrix_product/seam_" + std::to_string(kibibytes) + "KiB_" + host.name, 0,
                 [=] { return beside_swap(host.store, kibibytes << 10U); });
    }
  }
}};

}  // namespace beside_product
