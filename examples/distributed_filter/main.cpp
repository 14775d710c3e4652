// tiled_filter's blur, of an image that is spread over MPI ranks. The tile loop is the same.
#include "support/pgm.hpp"
#include "tiled_filter/arguments.hpp"
#include "tiled_filter/blur.hpp"

#include <seam/mpi.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <vector>

namespace {
using namespace seam;
using namespace seam::examples;

void blur_file(const filter_arguments& arguments, std::size_t rank, std::size_t ranks) {
  const pgm_input file{arguments.files[0]};
  std::optional<pgm_output> result;
  if (rank == 0) result.emplace(arguments.files[1], file);
  const coordinates<2> size{file.rows(), file.columns()};
  const tiling<2> tiles{size, arguments.tile.value_or(default_blur_tile(size))};

  // Each rank loads its own rows, and no others.
  distributed_array<std::uint8_t> input{file.pixels().size(), MPI_COMM_WORLD, file.columns()};
  distributed_array<std::uint8_t> output{file.pixels().size(), MPI_COMM_WORLD, file.columns()};
  std::ranges::copy(file.pixels().subspan(input.local_offset(), input.local().size()),
                    input.local().begin());
  input.synchronize();

  // Halos, and tiles that straddle two shares, come from the other ranks.
  std::vector<std::size_t> mine;
  for (auto n = tiles.count() * rank / ranks; n < tiles.count() * (rank + 1) / ranks; ++n) {
    mine.push_back(n);
  }
  const mpi_engine engine;
  tiled_blur{host{}}(input, output, tiles, {.slots = arguments.slots, .order = mine}, engine);
  output.synchronize();

  if (rank != 0) return;
  const std::size_t bytes = output.size();
  output.read({.row_bytes = bytes, .rows = 1, .array_pitch = bytes, .slot_pitch = bytes},
              std::as_writable_bytes(result->pixels()).data());
  result->commit();
  std::printf("%zu rows x %zu columns, in %zu tiles on %zu ranks; copies %s\n", size[0], size[1],
              tiles.count(), ranks, engine.asynchronous() ? "overlap the blur" : "block");
}

}  // namespace

int main(int count, char** words) {
  int level = 0, rank = 0, ranks = 1;
  MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    const filter_arguments arguments{count, words};
    if (arguments.files.empty() || !arguments.backend.empty()) {
      throw std::invalid_argument{
          "usage: mpirun -n RANKS distributed_filter IN.pgm OUT.pgm [--tile ROWSxCOLUMNS] [--slots "
          "N]"};
    }
    blur_file(arguments, static_cast<std::size_t>(rank), static_cast<std::size_t>(ranks));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "distributed_filter: rank %d: %s\n", rank, failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
