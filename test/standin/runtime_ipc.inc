// More of runtime_calls.inc: the entry points between processes.

extern "C" {

error_code API(IpcGetMemHandle)(API(IpcMemHandle_t) * handle, void* base) {
  return runtime(__func__, [&] { return export_memory(handle->reserved, base); });
}

error_code API(IpcOpenMemHandle)(void** base, API(IpcMemHandle_t) handle, unsigned) {
  return runtime(__func__, [&] { return open_memory(base, handle.reserved); });
}

error_code API(IpcCloseMemHandle)(void* base) {
  return runtime(__func__, effect::completes, [&] { return close_memory(base); });
}

error_code API(IpcGetEventHandle)(API(IpcEventHandle_t) * handle, event_t event) {
  return runtime(__func__, [&] { return export_event(handle->reserved, event); });
}

error_code API(IpcOpenEventHandle)(event_t* event, API(IpcEventHandle_t) handle) {
  return runtime(__func__, [&] { return open_event(untyped(event), handle.reserved); });
}

}  // extern "C"
