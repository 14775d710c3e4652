#pragma once

#include "support/portable/kernel.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <utility>
#include <vector>

namespace seam::examples {

PORTABLE_KERNEL(multiply_add,
                (GLOBAL const float* a, GLOBAL const float* b, GLOBAL float* c, unsigned long depth,
                 unsigned long width),
                {
                  float sum = c[row * width + column];
                  for (unsigned long k = 0; k < depth; ++k) {
                    sum += a[row * depth + k] * b[k * width + column];
                  }
                  c[row * width + column] = sum;
                });

/// C += A B, where A is m by k and B is k by n, through two slots a matrix.
struct job {
  std::size_t m, k, n, side;
  std::vector<float> a{}, b{}, c{};

  template <backend B>
  void run(const B& policy) {
    const launcher<multiply_add, B> launch{policy};
    const auto engine = default_engine(policy);
    scratchpad pad_a{std::as_const(a), tiling<2>{{m, k}, {side, side}}, 2, policy, engine};
    scratchpad pad_b{std::as_const(b), tiling<2>{{k, n}, {side, side}}, 2, policy, engine};
    scratchpad pad_c{c, tiling<2>{{m, n}, {side, side}}, 2, policy, engine};
    const std::size_t across = pad_c.tiles().grid()[1];
    const std::size_t depth = pad_a.tiles().grid()[1];
    const auto pull_factors = [&](std::size_t step) {
      const std::size_t target = step / depth;
      return std::pair{pad_a.pull({target / across, step % depth}),
                       pad_b.pull({step % depth, target % across})};
    };

    auto next = pull_factors(0);
    typename decltype(pad_c)::push_type pushed;
    for (std::size_t target = 0, step = 0; target < pad_c.tiles().count(); ++target) {
      auto sum = pad_c.pull_now(target);
      for (std::size_t inner = 0; inner < depth; ++inner) {
        const auto left = next.first.get();
        const auto right = next.second.get();
        // The next factors travel while the kernel works on these.
        if (++step < pad_c.tiles().count() * depth) next = pull_factors(step);
        const auto x = lend(left, read_only), y = lend(right, read_only);
        const auto z = lend(sum, read_write);
        launch(sum.extents()[0], sum.extents()[1], x, y, z, left.pitch(), sum.pitch());
      }
      wait_all(pushed);
      pushed = pad_c.push(std::move(sum));
    }
    pushed.get();
  }
};

}  // namespace seam::examples
