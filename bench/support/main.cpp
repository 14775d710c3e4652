#include <cstdio>

#include <benchmark/benchmark.h>

#include <seam/seam.hpp>

#include "support/rows.hpp"

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 1;
  for (const auto add : seam::bench::rows::all()) {
    try {
      add();
    } catch (const seam::unsupported& refusal) {
      std::fprintf(stderr, "skipped: %s\n", refusal.what());
    }
  }
  benchmark::RunSpecifiedBenchmarks();
  // Rows hold policies, which should go while their runtime is still up.
  benchmark::ClearRegisteredBenchmarks();
}
