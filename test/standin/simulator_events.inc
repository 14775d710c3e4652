// Events, over simulator_scheduler.inc.

namespace standin::gpu {

status create_event(void** handle, bool releases_to_system, bool interprocess) {
  const lock held{state().mutex};
  *handle = state().new_handle();
  state().events[*handle] = {bound_context(), releases_to_system, false, {}, {}, interprocess};
  count_handle("event", 1);
  return status::ok;
}

bool is_interprocess(void* handle) {
  const lock held{state().mutex};
  return state().events.contains(handle) && state().events[handle].interprocess;
}

void* duplicate_event(void* handle) {
  const lock held{state().mutex};
  void* const made = state().new_handle();
  event& twin = state().events[made] = state().events.at(handle);
  twin.opened = true;
  if (is_rocm()) twin.mark.reset();
  count_handle("event", 1);
  return made;
}

status destroy_event(void* handle) {
  forget_export(handle);
  return with_event(handle, [&](event&, lock&) {
    state().events.erase(handle);
    count_handle("event", -1);
    return status::ok;
  });
}

status record_event(void* handle, void* stream_handle) {
  return with_event(handle, [&](event& target, lock&) {
    const stream_ptr line = find_stream(stream_handle);
    if (!line) return misuse("no such stream", status::invalid_handle);
    if (const status refused = admit_work(*line); refused != status::ok) return refused;
    if (line->info.owner != target.owner) {
      return misuse("the event and the stream are of different contexts", status::invalid_handle);
    }
    target.captured = line->capturing;
    target.last_nodes = line->last_nodes;
    target.recorded_on = line;
    ++target.records;
    // Up to ROCm 6.3, a record that has no nodes before it leaves the event's old ones in place.
    if (line->nodes_of != 0 || !is_rocm()) target.nodes_of = line->nodes_of;
    if (target.releases_to_system) line->unreleased_writes = false;
    target.hides_writes = line->unreleased_writes;
    const std::size_t own_tasks = line->queue.empty() ? 0 : 1;
    target.mark = append(line, {});
    if (target.mark) target.mark->only_for_event = target.mark->after.size() > own_tasks;
    return status::ok;
  });
}

status synchronize_event(void* handle) {
  return with_event(handle, [](const event& target, lock& held) {
    if (target.captured) return misuse("an event that was recorded in a capture");
    if (const capture_ptr hiding = capture_hiding(target)) return spoil(*hiding);
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be destroyed in the wait.
    const event snapshot = target;
    return snapshot.mark ? observe(snapshot, await(held, {snapshot.mark})) : status::ok;
  });
}

status query_event(void* handle) {
  return with_event(handle, [](const event& target, lock&) {
    if (target.captured) return misuse("an event that was recorded in a capture");
    if (const capture_ptr hiding = capture_hiding(target)) return spoil(*hiding);
    return target.mark ? observe(target, poll({target.mark})) : status::ok;
  });
}

status wait_for_event(void* stream_handle, void* handle) {
  return with_event(handle, [&](const event& target, lock&) {
    const stream_ptr line = find_stream(stream_handle);
    if (!line) return misuse("no such stream", status::invalid_handle);
    if (const status refused = admit_work(*line); refused != status::ok) return refused;
    if (is_rocm() && target.opened && target.records > 32) {
      return misuse("ROCm cannot wait for another process's event after its 32nd record");
    }
    if (target.captured) {
      if (target.captured->ended) return misuse("the event's capture has ended");
      if (target.nodes_of != 0 && target.nodes_of != target.captured->id) {
        return misuse("the event still stands for the nodes of an earlier graph");
      }
      line->capturing = target.captured;
      line->last_nodes.insert(target.last_nodes.begin(), target.last_nodes.end());
      if (target.nodes_of != 0) line->nodes_of = target.nodes_of;
    } else if (capture_hiding(target)) {
      return status::capture_isolation;
    } else if (line->capturing) {
      line->capturing->invalidated = true;
    }
    append(line, {}, target.mark);
    return status::ok;
  });
}

}  // namespace standin::gpu
