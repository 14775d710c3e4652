// More of runtime_calls.inc: the entry points of captures and graphs.

extern "C" {

error_code API(StreamBeginCapture)(stream_t stream, API(StreamCaptureMode) mode) {
  return runtime(__func__,
                 [&] { return begin_capture(stream, mode == API(StreamCaptureModeRelaxed)); });
}

// A call that is made to fail still ends the capture, and gives no graph.
error_code API(StreamEndCapture)(stream_t stream, API(Graph_t) * graph) {
  *graph = nullptr;
  const error_code code =
      runtime(__func__, effect::completes, [&] { return end_capture(stream, untyped(graph)); });
  if (code != API(Success) && *graph != nullptr) destroy_graph(std::exchange(*graph, nullptr));
  return code;
}

error_code API(GraphLaunch)(API(GraphExec_t) graph, stream_t stream) {
  return runtime(__func__, [&] { return launch_graph(graph, stream); });
}

error_code API(GraphDestroy)(API(Graph_t) graph) {
  return runtime(__func__, effect::completes, [&] { return destroy_graph(graph); });
}

error_code API(GraphExecDestroy)(API(GraphExec_t) graph) {
  return runtime(__func__, effect::completes, [&] { return destroy_graph(graph); });
}

// These two take tens of nanoseconds and reach no device, so they are neither counted nor failed.
error_code API(StreamIsCapturing)(stream_t stream, API(StreamCaptureStatus) * found) {
  const driver_scope scope;
  bound_context();
  capture_info info;
  const status result = query_capture(stream, info);
  *found = static_cast<API(StreamCaptureStatus)>(info.state);
  if (result != status::ok) last_error() = result;
  return entry_for(result).code;
}

error_code API(ThreadExchangeStreamCaptureMode)(API(StreamCaptureMode) * mode) {
  *mode = static_cast<API(StreamCaptureMode)>(std::exchange(capture_mode(), *mode));
  return API(Success);
}

}  // extern "C"
