// The calls that flush, wait, poll and order, over the scheduler of opencl_commands.cpp.

using namespace standin::opencl;

extern "C" {

cl_int clFlush(cl_command_queue queue) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  flush(queue);
  return REAL(clFlush)(queue);
}

cl_int clFinish(cl_command_queue queue) {
  entry call{__func__};
  start_all(queue);
  // Not the real clFinish, which would also wait for what other threads enqueue meanwhile.
  std::vector<cl_event> events;
  for (const command_ptr& held : pending_on(queue)) events.push_back(held->event);
  for (cl_event event : events) REAL(clRetainEvent)(event);
  call.unlocked([&] {
    for (cl_event& event : events) REAL(clWaitForEvents)(1, &event);
    return CL_SUCCESS;
  });
  for (cl_event event : events) REAL(clReleaseEvent)(event);
  return call.fails() ? CL_OUT_OF_RESOURCES : CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint count, const cl_event* events) {
  entry call{__func__};
  for (cl_uint i = 0; events != nullptr && i < count; ++i) {
    if (const command_ptr awaited = pending_for(events[i])) {
      flush(awaited->queue);
      start({awaited});
    }
  }
  const cl_int code = call.unlocked([&] { return REAL(clWaitForEvents)(count, events); });
  if (standin::device_lost()) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  return call.fails() ? CL_OUT_OF_RESOURCES : code;
}

cl_int clGetEventInfo(cl_event event, cl_event_info what, size_t bytes, void* value, size_t* size) {
  entry call{__func__};
  const bool polls = what == CL_EVENT_COMMAND_EXECUTION_STATUS && value != nullptr;
  const command_ptr polled = polls ? pending_for(event) : nullptr;
  if (polls && standin::device_lost()) {
    // A status that says "failed" also says "over".
    if (polled) start({polled});
    if (polled) call.unlocked([&] { return REAL(clWaitForEvents)(1, &event); });
    *static_cast<cl_int*>(value) = CL_OUT_OF_RESOURCES;
    return CL_SUCCESS;
  }
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  if (polled && polled->gate != nullptr && ++polled->polls > (polled->flushed ? 8 : 1000)) {
    if (!polled->flushed) misuse("an event is polled in a loop, and its queue was not flushed");
    if (!polled->flushed || standin::settings().latency_us >= 0) start({polled});
  }
  const cl_int code = REAL(clGetEventInfo)(event, what, bytes, value, size);
  settle();
  return code;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* list,
                                   cl_event* event) {
  return entry{__func__}.enqueue(
      {queue, count, list, event, {}, false, ordering::marker},
      [&](auto... sync) { return REAL(clEnqueueMarkerWithWaitList)(queue, sync...); });
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint count, const cl_event* list,
                                    cl_event* event) {
  return entry{__func__}.enqueue(
      {queue, count, list, event, {}, false, ordering::barrier},
      [&](auto... sync) { return REAL(clEnqueueBarrierWithWaitList)(queue, sync...); });
}

}  // extern "C"
