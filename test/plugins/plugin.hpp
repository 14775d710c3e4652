#pragma once

#include <cstddef>

/// The most exact type by which a plug-in could catch a `seam::coherence_error`.
enum class caught_as : unsigned char { coherence_error, runtime_error, neither };

struct plugin {
  void* (*make_vector)();
  void (*free_vector)(void*);
  void* (*make_grid)();
  bool (*edit_column)(void* grid, std::size_t column);
  void (*free_wrongly)();
  void (*conflict)();
  caught_as (*catches)(void (*)());
};

extern "C" [[gnu::visibility("default")]] const plugin plugin_calls;
