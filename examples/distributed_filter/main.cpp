// tiled_filter's blur, of an image that is spread over MPI ranks. The tile loop is the same, and
// so are the files that it reads and refuses.
#include "support/command_line.hpp"
#include "support/pgm.hpp"
#include "tiled_filter/arguments.hpp"
#include "tiled_filter/blur.hpp"

#include <seam/mpi.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace {
using namespace seam;
using namespace seam::examples;

template <class Pixel>
void blur_file(const pgm_input& file, const filter_arguments& arguments, std::size_t rank,
               std::size_t ranks) {
  std::optional<pgm_output<Pixel>> result;
  if (rank == 0) result.emplace(arguments.files[1], file);
  const coordinates<2> size{file.rows(), file.columns()};
  const tiling<2> tiles{size, arguments.tile.value_or(default_blur_tile(size, sizeof(Pixel)))};

  // Each rank loads its own rows, and no others.
  distributed_array<Pixel> input{size[0] * size[1], MPI_COMM_WORLD, file.columns()};
  distributed_array<Pixel> output{size[0] * size[1], MPI_COMM_WORLD, file.columns()};
  file.check_rows(input.local_offset() / file.columns(), input.local().size() / file.columns());
  file.read(input.local_offset(), input.local());
  input.synchronize();

  // Halos, and tiles that straddle two shares, come from the other ranks.
  std::vector<std::size_t> mine;
  for (auto n = tiles.count() * rank / ranks; n < tiles.count() * (rank + 1) / ranks; ++n) {
    mine.push_back(n);
  }
  const mpi_engine engine;
  const tiled_blur<host, Pixel> blur{host{}, arguments.edges};
  blur(input, output, tiles, {.slots = arguments.slots, .order = mine}, engine);
  output.synchronize();

  if (rank != 0) return;
  // The first rank passes the result on to the file in pieces, and never holds all of it.
  const file_array<Pixel>& pixels = result->pixels();
  std::vector<Pixel> piece;
  for (std::size_t at = 0; at < pixels.size(); at += piece.size()) {
    piece.resize(std::min<std::size_t>(pixels.size() - at, 1 << 20));
    const auto bytes = std::as_writable_bytes(std::span{piece});
    output.read({.array_offset = at * sizeof(Pixel),
                 .row_bytes = bytes.size(),
                 .rows = 1,
                 .array_pitch = bytes.size(),
                 .slot_pitch = bytes.size()},
                bytes.data());
    seam::copy(piece, pixels.slice(at, piece.size()));
  }
  result->commit();
  std::printf("%zu rows x %zu columns, in %zu tiles on %zu ranks; copies %s\n", size[0], size[1],
              tiles.count(), ranks, engine.asynchronous() ? "overlap the blur" : "block");
}

void run(int count, char** words, std::size_t rank, std::size_t ranks) {
  filter_arguments arguments;
  command_line line{"distributed_filter", "Under mpirun, blurs a grey image that the ranks share.",
                    filter_arguments::formats};
  arguments.add_to(line);
  if (!line.parse(count, words)) return;
  if (arguments.files.size() != 2)
    throw std::invalid_argument{"name an input and an output; see --help"};

  const pgm_input file{arguments.files[0]};
  if (const std::string& note = file.note(); rank == 0 && !note.empty()) {
    std::fprintf(stderr, "distributed_filter: %s\n", note.c_str());
  }
  const auto blur = file.pixel_bytes() == 1 ? blur_file<std::uint8_t> : blur_file<wide_pixel>;
  blur(file, arguments, rank, ranks);
}

}  // namespace

int main(int count, char** words) {
  int level = 0, rank = 0, ranks = 1;
  // MPI's default error handler ends the job with a message, so its calls need no checks.
  MPI_Init_thread(&count, &words, MPI_THREAD_MULTIPLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  try {
    run(count, words, static_cast<std::size_t>(rank), static_cast<std::size_t>(ranks));
  } catch (const std::exception& failure) {
    std::fprintf(stderr, "distributed_filter: rank %d: %s\n", rank, failure.what());
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
