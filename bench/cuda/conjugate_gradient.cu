// 1,000 iterations of the example's solver, from vectors on the host to the solution on the host,
// beside the same kernels and copies on the raw API. The small problem is bound by the launches,
// where any cost of the library would show.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "support/portable/cuda.hpp"

#include "conjugate_gradient/solver.hpp"
#include "cuda/raw.hpp"
#include "support/rows.hpp"

namespace conjugate_gradient {

using namespace seam::bench;
namespace cg = seam::examples::cg;
using seam::examples::group_width;
using seam::examples::groups_across;

constexpr std::size_t iterations = 1000;
constexpr std::size_t per_check = 10;

/// A pinned array and its twin on the device.
template <class T>
struct mirror {
  explicit mirror(std::span<const T> from)
      : size{from.size()}, host{raw_pinned<T>(size)}, device{raw_device<T>(size)} {
    std::copy(from.begin(), from.end(), host);
  }

  void upload(cudaStream_t stream) const {
    check(cudaMemcpyAsync(device, host, size * sizeof(T), cudaMemcpyHostToDevice, stream));
  }

  std::size_t size;
  T* host;
  T* device;
};

/// Its workspace lies on the device alone, and is allocated outside the timing.
class raw_solver {
 public:
  explicit raw_solver(const cg::problem& from)
      : offsets_{from.a.row_offsets},
        indices_{from.a.column_indices},
        values_{from.a.values},
        diagonal_{from.diagonal},
        b_{from.b},
        x_{from.b} {}

  std::span<double> solve() const {
    offsets_.upload(stream_);
    indices_.upload(stream_);
    values_.upload(stream_);
    diagonal_.upload(stream_);
    b_.upload(stream_);
    std::size_t rz = 0;
    launch<cg::start>(size_, b_.device, diagonal_.device, x_.device, r_, z_, p_);
    dot(r_, z_, rz);
    for (std::size_t i = 1; i <= iterations; ++i) {
      multiply(p_);
      dot(p_, q_, cg::pq);
      launch<cg::step>(size_, scalars_, rz, std::size_t{cg::pq}, diagonal_.device, p_, q_,
                       x_.device, r_, z_);
      const std::size_t old_rz = std::exchange(rz, 1 - rz);
      dot(r_, z_, rz);
      launch<cg::turn>(size_, scalars_, rz, old_rz, z_, p_);
      if (i % per_check != 0) continue;
      multiply(x_.device);
      launch<cg::subtract_from>(size_, b_.device, q_);
      dot(q_, q_, cg::rr);
      download(residual_, scalars_ + cg::rr, 1);
    }
    download(x_.host, x_.device, size_);
    return {x_.host, size_};
  }

 private:
  template <class Kernel, class... Args>
  void launch(std::size_t count, Args... args) const {
    const unsigned groups = groups_across(count);
    seam::examples::run_on_grid<Kernel>
        <<<groups, group_width, 0, stream_>>>(count, groups, args...);
  }

  void multiply(const double* in) const {
    launch<cg::multiply>(size_, offsets_.device, indices_.device, values_.device, in, q_);
  }

  void dot(const double* a, const double* b, std::size_t result) const {
    launch<cg::dot_in_lanes>(lanes_, a, b, size_, sums_, lanes_);
    launch<cg::add_lanes>(1, sums_, lanes_, scalars_, result);
  }

  void download(double* to, const double* from, std::size_t count) const {
    check(cudaMemcpyAsync(to, from, count * sizeof(double), cudaMemcpyDeviceToHost, stream_));
    check(cudaStreamSynchronize(stream_));
  }

  mirror<int> offsets_, indices_;
  mirror<double> values_, diagonal_, b_, x_;
  std::size_t size_ = b_.size;
  std::size_t lanes_ = cg::lanes_for(size_);
  double* r_ = raw_device<double>(size_);
  double* z_ = raw_device<double>(size_);
  double* p_ = raw_device<double>(size_);
  double* q_ = raw_device<double>(size_);
  double* sums_ = raw_device<double>(lanes_);
  double* scalars_ = raw_device<double>(cg::scalar_count);
  double* residual_ = raw_pinned<double>(1);
  cudaStream_t stream_ = raw_stream();
};

/// `solve` returns the solution, which is checked and then spoilt for the next pass.
template <class Solve>
void measure(benchmark::State& state, const cg::problem& problem, Solve solve) {
  for (auto pass : state) {
    static_cast<void>(pass);
    const std::span<double> x = solve();
    state.PauseTiming();
    const bool solved = problem.relative_residual(x) <= 1e-8;
    std::fill(x.begin(), x.end(), 0.0);
    state.ResumeTiming();
    if (!solved) return state.SkipWithError("the solution is wrong");
  }
}

template <seam::backend B>
void measure_seam(benchmark::State& state, const cg::problem& problem, const B& gpu) {
  using counted = seam::tracked<seam::pool<B>>;
  const counted policy{seam::pool<B>{gpu}};
  const auto bytes_moved = [&] {
    const seam::usage_stats now = policy.stats();
    return now.bytes_to_device + now.bytes_to_host;
  };
  cg::vectors<counted> data{problem, policy};
  std::size_t in_loop = 0;
  measure(state, problem, [&] {
    {
      cg::solver<counted> solver{data, policy};
      const std::size_t before = bytes_moved();
      for (std::size_t done = 0; done < iterations; done += per_check) {
        solver.iterate(per_check);
        benchmark::DoNotOptimize(solver.residual());
      }
      in_loop = bytes_moved() - before;
    }
    return std::span<double>{data.x};
  });
  state.counters["bytes_moved_in_loop"] = static_cast<double>(in_loop);
  if (in_loop != iterations / per_check * sizeof(double)) {
    state.SkipWithError("more than the residuals moved inside the loop");
  }
}

template <class Function>
void add_row(const std::string& name, Function function) {
  benchmark::RegisterBenchmark(name.c_str(), function)
      ->UseRealTime()
      ->Unit(benchmark::kMillisecond);
}

const std::vector<cg::problem>& problems() {
  static const std::vector<cg::problem> all{cg::problem{cg::laplacian(100)},
                                            cg::problem{cg::laplacian(400)}};
  return all;
}

std::string name_of(const cg::problem& problem) {
  return "conjugate_gradient_" + std::to_string(problem.a.rows) + "_rows";
}

template <seam::backend B>
void add_policy(const B& gpu) {
  for (const cg::problem& problem : problems()) {
    add_row(name_of(problem) + "/seam_" + gpu.info().name,
            [&problem, gpu](benchmark::State& state) { measure_seam(state, problem, gpu); });
  }
}

const rows added{[] {
  const auto gpu = seam::cuda_device::on_device(0);
  for (const cg::problem& problem : problems()) {
    add_row(name_of(problem) + "/baseline",
            [&problem, solver = raw_solver{problem}](benchmark::State& state) {
              measure(state, problem, [&] { return solver.solve(); });
            });
  }
  add_policy(gpu);
  add_policy(seam::cuda_gdr::on_device(0));
}};

}  // namespace conjugate_gradient
