// Captures and graphs, over simulator_scheduler.inc.

namespace standin::gpu {

status begin_capture(void* handle, bool relaxed) {
  return with_stream(handle, [&](const stream_ptr& line, lock&) {
    const bool taken = line->capturing && !(line->capturing->invalidated && is_rocm());
    if (taken || line->legacy) return misuse("this stream cannot be captured");
    line->capturing = std::make_shared<capture>(capture{.nodes = {},
                                                        .origin = line.get(),
                                                        .relaxed = relaxed,
                                                        .id = ++state().serial,
                                                        .left_over = line->capturing});
    return status::ok;
  });
}

status end_capture(void* handle, void** graph) {
  *graph = nullptr;
  return with_stream(handle, [&](const stream_ptr& line, lock&) {
    const capture_ptr ended = line->capturing;
    if (!ended || ended->origin != line.get()) return misuse("the capture began elsewhere");
    if (ended->ended) return misuse("the capture has ended already");
    const bool joined =
        ended->invalidated || std::ranges::includes(line->last_nodes, ended->leaves);
    if (!joined && is_rocm()) return status::capture_unjoined;  // ROCm's capture then goes on.
    ended->ended = true;
    // ROCm's streams stay in an invalidated capture, until the origin ends a valid one.
    if (ended->invalidated && is_rocm()) return status::capture_invalidated;
    if (line->nodes_of != 0 && line->nodes_of != ended->id) {
      misuse("the stream still depends on the nodes of an earlier graph");
    }
    for (capture_ptr over = ended; over; over = std::exchange(over->left_over, nullptr)) {
      for (const auto& [name, other] : state().streams) {
        if (other->capturing != over) continue;
        other->capturing.reset();
        other->nodes_of = 0;
        other->last_nodes.clear();
      }
    }
    if (ended->invalidated) return status::capture_invalidated;
    if (!joined) return status::capture_unjoined;
    state().graphs[*graph = state().new_handle()] = ended;
    count_handle("graph", 1);
    return status::ok;
  });
}

status instantiate_graph(void** executable, void* graph) {
  const lock held{state().mutex};
  if (!state().graphs.contains(graph)) return misuse("no such graph", status::invalid_handle);
  state().graphs[*executable = state().new_handle()] = state().graphs.at(graph);
  count_handle("graph", 1);
  return status::ok;
}

status launch_graph(void* executable, void* handle) {
  return use_stream(handle, [&](const stream_ptr& line, lock&) {
    if (!state().graphs.contains(executable))
      return misuse("no such graph", status::invalid_handle);
    if (line->capturing) return misuse("a graph is launched in a capture");
    line->unreleased_writes = state().coarse_grained;
    append(line, [graph = state().graphs.at(executable)] {
      for (const work& node : graph->nodes) node();
    });
    return status::ok;
  });
}

status destroy_graph(void* handle) {
  const lock held{state().mutex};
  if (state().graphs.erase(handle) == 0) return misuse("no such graph", status::invalid_handle);
  count_handle("graph", -1);
  return status::ok;
}

status query_capture(void* handle, capture_info& info) {
  const lock held{state().mutex};
  const stream_ptr line = find_stream(handle);
  if (!line) return status::ok;
  if (line->capturing) {
    info.state = line->capturing->invalidated ? capture_info::invalidated : capture_info::active;
    info.has_nodes = line->nodes_of != 0;
  }
  return captures_coupled_to(*line).empty() ? status::ok : status::capture_implicit;
}

status set_capture_dependencies(void* handle, bool any) {
  return with_stream(handle, [&](const stream_ptr& line, lock&) {
    if (!line->capturing) return misuse("the stream is not being captured");
    line->nodes_of = any ? line->capturing->id : 0;
    return status::ok;
  });
}

int& capture_mode() {
  constinit thread_local int mode = 0;
  return mode;
}

void unsafe_during_capture() {
  constexpr int relaxed = 2;
  if (capture_mode() == relaxed) return;
  const lock held{state().mutex};
  for (const auto& [handle, line] : state().streams) {
    if (line->capturing && !line->capturing->relaxed) line->capturing->invalidated = true;
  }
}

}  // namespace standin::gpu
