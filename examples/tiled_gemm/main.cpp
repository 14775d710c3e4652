// A double-buffered matrix product through three scratchpads. The product is in job.hpp.
#include "support/command_line.hpp"
#include "support/portable/run.hpp"
#include "tiled_gemm/job.hpp"

#include <cstdio>
#include <random>
#include <string>

int main(int count, char** words) try {
  using namespace seam::examples;
  std::string backend;
  command_line line{"tiled_gemm", "Multiplies two matrices tile by tile, and checks the product."};
  add_backend_option(line, backend);
  if (!line.parse(count, words)) return 0;

  // Small whole numbers make every sum exact, in whatever order it is formed.
  std::minstd_rand random;
  const auto matrix = [&](std::size_t size) {
    std::vector<float> values(size);
    for (float& each : values) each = static_cast<float>(random() % 9) - 4;
    return values;
  };
  constexpr std::size_t m = 150, k = 200, n = 170;
  job work{m, k, n, 64, matrix(m * k), matrix(k * n), matrix(m * n)};
  std::vector<float> expected = work.c;
  for (std::size_t at = 0; at < m * n; ++at) {
    for (std::size_t i = 0; i < k; ++i)
      expected[at] += work.a[at / n * k + i] * work.b[i * n + at % n];
  }

  run_on(work, backend);
  std::printf("product  %zu x %zu x %zu is %s\n", m, k, n, work.c == expected ? "right" : "WRONG");
  return work.c == expected ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "tiled_gemm: %s\n", failure.what());
  return dynamic_cast<const seam::examples::cannot_open*>(&failure) != nullptr ? 4 : 1;
}
