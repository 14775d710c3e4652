#include <seam/mpi.hpp>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "scratch/manual_engine.hpp"
#include "scratch/written_sources.hpp"

namespace seam::test::synchronize_tests {

TEST_CASE("synchronize finishes this rank's pushes, and shows its pads the others' writes") {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto next = static_cast<std::size_t>((rank + 1) % ranks);
  const int previous = (rank + ranks - 1) % ranks;

  distributed_array<int> array{10 * ranks, MPI_COMM_WORLD};
  scratchpad pad{array, tiling<1>{10 * ranks, 10}, 2, host{}, manual_engine{}};
  scratchpad own{array.local(), tiling<1>{10, 10}, 1, host{}};
  for (int round = 0; round < 3; ++round) {
    std::ranges::fill(array.local(), round);
    array.synchronize();
    CHECK(front_of(pad, next) == round);
    CHECK(front_of(own, 0) == round);
    array.synchronize();
  }

  front_of(own, 0);
  MPI_Barrier(MPI_COMM_WORLD);
  auto held = pad.pull_now(next);
  held.map(read_write).front() = 100 + rank;
  pad.push(std::move(held));
  array.synchronize();
  CHECK(array.local().front() == 100 + previous);
  CHECK(front_of(own, 0) == 100 + previous);
}

TEST_CASE("pads of an array and of its share follow this rank's writes to either") {
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  distributed_array<int> array{20 * ranks, MPI_COMM_WORLD};
  std::ranges::fill(array.local(), 0);
  array.synchronize();
  const std::size_t last_own = array.local_offset() / 10 + 1;
  scratchpad pad{array, tiling<1>{20 * ranks, 10}, 2, host{}, manual_engine{}};
  scratchpad own{array.local(), tiling<1>{20, 10}, 2, host{}};

  CHECK(front_of(pad, last_own) == 0);
  const buffer values{from_range, counting(10, 5), host{}};
  seam::copy(values, array.local().last(10));
  CHECK(front_of(pad, last_own) == 5);

  CHECK(front_of(own, 1) == 5);
  push_painted(pad, last_own, 6);
  CHECK(front_of(own, 1) == 6);
}

TEST_CASE("ranks that disagree on an array are all refused") {
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 1) SKIP("it takes two ranks to disagree");
  const int extra = rank == 0 ? 1 : 0;
  CHECK_THROWS_AS(distributed_array<int>(600 - extra, MPI_COMM_WORLD), std::invalid_argument);
  CHECK_THROWS_AS(distributed_array<int>(600, MPI_COMM_WORLD, 1 + 599 * extra),
                  std::invalid_argument);
}

}  // namespace seam::test::synchronize_tests
