// main.cpp checks that MPI_Finalize has freed the windows that these cases leave.
#include <seam/mpi.hpp>

#include <catch2/catch_test_macros.hpp>

#include <algorithm>
#include <utility>

#include "scratch/manual_engine.hpp"
#include "support/testing.hpp"

namespace unwinding_tests {

struct interruption {};

void make_two_arrays(bool interrupt) {
  const seam::distributed_array<int> first{100, MPI_COMM_WORLD};
  seam::distributed_array<int> second{1000, MPI_COMM_WORLD};
  second.synchronize();
  if (interrupt) throw interruption{};
}

TEST_CASE("all ranks may throw past their arrays, and carry on") {
  CHECK_THROWS_AS(make_two_arrays(true), interruption);
  CHECK_NOTHROW(make_two_arrays(false));
  CHECK_THROWS_AS(make_two_arrays(true), interruption);
}

// The other ranks wait in their destructors for rank 0's MPI_Finalize, so no case can follow.
TEST_CASE("a rank that throws alone meets the others in MPI_Finalize", "[.lone_throw]") {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (rank == 0) {
    CHECK_THROWS_AS(make_two_arrays(true), interruption);
  } else {
    CHECK_NOTHROW(make_two_arrays(false));
  }
}

TEST_CASE("MPI_Finalize finishes the pushes to living arrays, and frees them", "[.finalize]") {
  const seam::test::reported_errors reports;
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  {
    const seam::distributed_array<int> older{100, MPI_COMM_WORLD};
    CHECK_THROWS_AS(make_two_arrays(true), interruption);
    seam::distributed_array<int> array{20, MPI_COMM_WORLD};
    std::ranges::fill(array.local(), 0);
    array.synchronize();
    seam::scratchpad pad{array, seam::tiling<1>{20, 10}, 2, seam::host{},
                         seam::test::manual_engine{}};
    auto tile = pad.pull_now(1 - rank);
    tile.map(seam::read_write)[0] = 1;
    auto pushed = pad.push(std::move(tile));

    MPI_Finalize();
    REQUIRE(pushed.ready());
    CHECK_NOTHROW(pushed.get());
    CHECK_THROWS_AS(array.local(), seam::error);
    CHECK_THROWS_AS(array.synchronize(), seam::error);
    CHECK_THROWS_AS(pad.pull_now(0), seam::error);
  }
  CHECK(reports.take().empty());
}

}  // namespace unwinding_tests
