#pragma once

#include "conjugate_gradient/kernels.hpp"
#include "conjugate_gradient/problem.hpp"

#include <seam/seam.hpp>

#include <cmath>
#include <cstddef>
#include <span>
#include <utility>

namespace seam::examples::cg {

/// Where the scalars lie. r.z takes turns between the first two places.
enum scalar : std::size_t { pq = 2, rr = 3, scalar_count = 4 };

/// Splits the serial work of a dot product evenly between its two kernels.
inline std::size_t lanes_for(std::size_t size) {
  return static_cast<std::size_t>(std::ceil(std::sqrt(static_cast<double>(size))));
}

/// A problem and the solver's workspace, as ordinary vectors that can be lent.
template <backend B>
struct vectors {
  vectors(const problem& from, const B& policy)
      : offsets(from.a.row_offsets.begin(), from.a.row_offsets.end(), policy),
        indices(from.a.column_indices.begin(), from.a.column_indices.end(), policy),
        values(from.a.values.begin(), from.a.values.end(), policy),
        diagonal(from.diagonal.begin(), from.diagonal.end(), policy),
        b(from.b.begin(), from.b.end(), policy),
        x(b.size(), policy),
        r(b.size(), policy),
        z(b.size(), policy),
        p(b.size(), policy),
        q(b.size(), policy),
        sums(lanes_for(b.size()), policy),
        scalars(scalar_count, policy) {}

  vector<int, B> offsets, indices;
  vector<double, B> values, diagonal, b, x, r, z, p, q, sums, scalars;
};

/// Jacobi-preconditioned conjugate gradients, from x = 0. The vectors are lent for as long as the
/// solver lives, so none moves while it iterates, and `x` is the host's again afterwards.
template <backend B>
class solver {
 public:
  solver(vectors<B>& data, const B& policy)
      : start_{policy},
        multiply_{policy},
        dot_in_lanes_{policy},
        add_lanes_{policy},
        step_{policy},
        turn_{policy},
        subtract_from_{policy},
        offsets_{lend(data.offsets, read_only)},
        indices_{lend(data.indices, read_only)},
        values_{lend(data.values, read_only)},
        diagonal_{lend(data.diagonal, read_only)},
        b_{lend(data.b, read_only)},
        x_{lend(data.x, overwrite)},
        r_{lend(data.r, overwrite)},
        z_{lend(data.z, overwrite)},
        p_{lend(data.p, overwrite)},
        q_{lend(data.q, overwrite)},
        sums_{lend(data.sums, overwrite)},
        scalars_{lend(data.scalars, read_write)} {
    start_(1, x_.size(), b_, diagonal_, x_, r_, z_, p_);
    dot(r_, z_, rz_);
  }

  /// Enqueues iterations, and waits for none.
  void iterate(std::size_t count) {
    for (std::size_t i = 0; i < count; ++i) {
      multiply_(1, x_.size(), offsets_, indices_, values_, p_, q_);
      dot(p_, q_, pq);
      step_(1, x_.size(), scalars_, rz_, std::size_t{pq}, diagonal_, p_, q_, x_, r_, z_);
      const std::size_t old_rz = std::exchange(rz_, 1 - rz_);
      dot(r_, z_, rz_);
      turn_(1, x_.size(), scalars_, rz_, old_rz, z_, p_);
    }
  }

  /// |b - A x|, worked out afresh, because the recurrence's r drifts away from it. Only this one
  /// number comes to the host.
  [[nodiscard]] double residual() {
    multiply_(1, x_.size(), offsets_, indices_, values_, x_, q_);
    subtract_from_(1, x_.size(), b_, q_);
    dot(q_, q_, rr);
    double squared = 0;
    seam::copy(scalars_.slice(std::size_t{rr}, 1), std::span{&squared, 1});
    return std::sqrt(squared);
  }

 private:
  using loan = device_span<double, B>;

  void dot(const loan& a, const loan& b, std::size_t result) {
    dot_in_lanes_(1, sums_.size(), a, b, a.size(), sums_, sums_.size());
    add_lanes_(1, 1, sums_, sums_.size(), scalars_, result);
  }

  launcher<start, B> start_;
  launcher<multiply, B> multiply_;
  launcher<dot_in_lanes, B> dot_in_lanes_;
  launcher<add_lanes, B> add_lanes_;
  launcher<step, B> step_;
  launcher<turn, B> turn_;
  launcher<subtract_from, B> subtract_from_;
  device_span<const int, B> offsets_, indices_;
  device_span<const double, B> values_, diagonal_, b_;
  loan x_, r_, z_, p_, q_, sums_, scalars_;
  std::size_t rz_ = 0;
};

}  // namespace seam::examples::cg
