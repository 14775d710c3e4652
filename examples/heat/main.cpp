// Heat flows through a cube that is split into subdomains, within a process and between MPI ranks.
// The part to read is subdomain.hpp, and then simulation.hpp.
#include "heat/job.hpp"
#include "support/command_line.hpp"
#include "support/portable/run.hpp"

#ifdef SEAM_WITH_MPI
#include <mpi.h>
#endif

#include <cstdio>
#include <stdexcept>
#include <string>

namespace {
using namespace seam::examples;

#ifdef SEAM_WITH_MPI

/// MPI's default error handler ends the job with a message, so its calls need no checks.
heat::process join_the_others() {
  int rank = 0;
  int ranks = 1;
  int threads = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threads);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto swap_faces = [rank](heat::faces& faces) {
    // Even ranks begin above and odd ones below, so that the pairs do not wait in a chain.
    for (const int turn : {0, 1}) {
      const bool up = rank % 2 == turn;
      auto& face = faces[up ? heat::above : heat::below];
      if (face.empty()) continue;
      const int other = up ? rank + 1 : rank - 1;
      MPI_Sendrecv_replace(face.data(), static_cast<int>(face.size()), MPI_FLOAT, other, 0, other,
                           0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  };
  return {static_cast<std::size_t>(rank), static_cast<std::size_t>(ranks), swap_faces};
}

/// The others may be waiting for a face of a rank that has failed.
void leave(const heat::process& self, int status) {
  std::fflush(stdout);
  if (status != 0 && self.ranks > 1) MPI_Abort(MPI_COMM_WORLD, status);
  MPI_Finalize();
}

#else

heat::process join_the_others() { return {}; }
void leave(const heat::process& /*self*/, int /*status*/) {}

#endif

int simulate(job& work, int count, char** words) try {
  std::string backend;
  command_line line{
      "heat", "Lets heat flow through a cube, and checks the result against a plain loop.",
      "Under mpiexec the ranks share the cube. Each uses the first GPU that it sees."};
  line.add_number("--size", work.size, 1, 1024, "cells along each edge, up to 1024; default 96");
  line.add_number("--steps", work.steps, 1, 1'000'000'000, "default 50");
  line.add_number("--parts", work.parts, 1, 1024, "subdomains in each process; default 2");
  add_backend_option(line, backend);
  if (!line.parse(count, words)) return 0;
  if (work.parts * work.self.ranks > work.size) {
    throw std::invalid_argument{"a cube of " + std::to_string(work.size) + " layers cannot have " +
                                std::to_string(work.parts * work.self.ranks) +
                                " subdomains; raise --size, or lower --parts"};
  }
  run_on(work, backend);
  std::printf("rank %zu   %zu subdomains, %.3f ms a step, largest error %.2g\n", work.self.rank,
              work.parts, 1000 * work.seconds / static_cast<double>(work.steps), work.worst_error);
  if (!(work.worst_error <= 1e-5F))
    throw std::runtime_error{"the result differs from the plain loop's"};
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "heat: %s\n", failure.what());
  return dynamic_cast<const cannot_open*>(&failure) != nullptr ? 4 : 1;
}

}  // namespace

int main(int count, char** words) {
  job work{.self = join_the_others()};
  const int status = simulate(work, count, words);
  leave(work.self, status);
  return status;
}
