// Built as two plug-ins and as a linked library, each with hidden visibility.
#include "plugin.hpp"

#include <seam/seam.hpp>

namespace {

using strict = seam::checked<seam::host>;
using strict_vector = seam::vector<int, strict>;
using grid = seam::buffer<int, seam::host>;

constexpr std::size_t side = 256;

/// Its destructor runs after that of every other module.
const strict_vector table(10, strict{seam::host{}});

bool edit_column(void* source, std::size_t column) {
  seam::scratchpad pad{*static_cast<grid*>(source), seam::tiling<2>{{side, side}, {side, side / 2}},
                       1, seam::host{}, seam::inline_engine{}};
  try {
    for (int round = 0; round < 500; ++round) {
      auto tile = pad.pull_now(column);
      tile.map(seam::read_write)[0] = round;
      pad.push_now(std::move(tile));
    }
    return true;
  } catch (const seam::error&) {
    return false;
  }
}

}  // namespace

const plugin plugin_calls{
    .make_vector = []() -> void* { return new strict_vector(10, strict{seam::host{}}); },
    .free_vector = [](void* made) { delete static_cast<strict_vector*>(made); },
    .make_grid = []() -> void* { return new grid{side * side, seam::host{}}; },
    .edit_column = edit_column,
    .free_wrongly =
        [] {
          int stray = 0;
          seam::allocator<int, seam::host>{seam::host{}}.deallocate(&stray, 1);
        },
    .conflict =
        [] {
          grid data{1, seam::host{}};
          const auto first = data.map(seam::read_write);
          const auto second = data.map(seam::read_write);
        },
    .catches =
        [](void (*call)()) {
          try {
            call();
          } catch (const seam::coherence_error&) {
            return caught_as::coherence_error;
          } catch (const std::runtime_error&) {
            return caught_as::runtime_error;
          }
          return caught_as::neither;
        },
};
