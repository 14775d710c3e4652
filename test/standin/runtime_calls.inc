// The entry points that CUDA and HIP spell alike. The including file defines API(name), which adds
// its prefix, the types error_code, stream_t and event_t, and the table `codes`.

namespace {

const code_entry& entry_for(status result) {
  return *std::find_if(std::begin(codes), std::end(codes),
                       [&](const code_entry& entry) { return entry.meaning == result; });
}

/// `body` returns a status, or nothing if it cannot fail.
template <class F>
status run(const char* name, effect kind, F body) {
  const driver_scope scope;
  return call(name, kind, [&] {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return status::ok;
    } else {
      return body();
    }
  });
}

template <class F>
error_code runtime(const char* name, effect kind, F body) {
  const status result = run(name, kind, body);
  if (result != status::ok && result != status::not_ready) last_error() = result;
  return entry_for(result).code;
}

template <class F>
error_code runtime(const char* name, F body) {
  return runtime(name, effect::plain, body);
}

template <class Handle>
void** untyped(Handle** handle) {
  return reinterpret_cast<void**>(handle);
}

template <class F>
status read_stream(void* stream, F use) {
  stream_info info;
  const status result = describe_stream(stream, info);
  if (result == status::ok) use(info);
  return result;
}

error_code copy_call(const char* name, const rectangle& shape, API(MemcpyKind) kind,
                     stream_t stream, bool asynchronous) {
  return runtime(name,
                 [&] { return copy(shape, static_cast<direction>(kind), stream, asynchronous); });
}

}  // namespace

extern "C" {

const char* API(GetErrorName)(error_code code) {
  for (const code_entry& entry : codes) {
    if (entry.code == code) return entry.name;
  }
  return "unrecognized error code";
}

const char* API(GetErrorString)(error_code code) { return API(GetErrorName)(code); }

error_code API(PeekAtLastError)() {
  return entry_for(device_lost() ? status::device_lost : last_error()).code;
}

error_code API(GetLastError)() {
  const error_code code = API(PeekAtLastError)();
  last_error() = status::ok;
  return code;
}

error_code API(GetDeviceCount)(int* count) {
  *count = 0;
  return runtime(__func__, [&] { *count = settings().devices; });
}

error_code API(GetDevice)(int* device) {
  return runtime(__func__, effect::selects,
                 [&] { *device = current_context() ? current_context()->device : 0; });
}

error_code API(SetDevice)(int device) {
  return runtime(__func__, effect::selects, [&] {
    if (!is_device(device)) return status::invalid_device;
    set_context(primary_context(device));
    return status::ok;
  });
}

error_code API(DeviceSynchronize)() {
  return runtime(__func__, effect::completes, synchronize_device);
}

error_code API(MemGetInfo)(size_t* available, size_t* total) {
  return runtime(__func__, [&] {
    *available = free_device_bytes();
    *total = settings().device_bytes;
  });
}

error_code API(DeviceGetStreamPriorityRange)(int* least, int* greatest) {
  return runtime(__func__, [&] {
    if (least != nullptr) *least = 0;
    if (greatest != nullptr) *greatest = -1;
  });
}

error_code API(StreamCreate)(stream_t* stream) {
  return runtime(__func__, [&] { return create_stream(untyped(stream), false); });
}

error_code API(StreamCreateWithFlags)(stream_t* stream, unsigned flags) {
  return runtime(__func__, [&] { return create_stream(untyped(stream), flags != 0); });
}

error_code API(StreamCreateWithPriority)(stream_t* stream, unsigned flags, int) {
  return runtime(__func__, [&] { return create_stream(untyped(stream), flags != 0); });
}

error_code API(StreamDestroy)(stream_t stream) {
  return runtime(__func__, effect::completes, [&] { return destroy_stream(stream); });
}

error_code API(StreamGetFlags)(stream_t stream, unsigned* flags) {
  return runtime(__func__, [&] {
    return read_stream(stream, [&](const stream_info& info) { *flags = info.non_blocking; });
  });
}

error_code API(StreamSynchronize)(stream_t stream) {
  return runtime(__func__, effect::completes, [&] { return synchronize_stream(stream); });
}

error_code API(DeviceCanAccessPeer)(int* possible, int device, int peer) {
  return runtime(__func__, [&] { *possible = settings().peers && device != peer; });
}

error_code API(DeviceEnablePeerAccess)(int peer, unsigned) {
  return runtime(__func__, [&] { return enable_peer(peer); });
}

error_code API(StreamQuery)(stream_t stream) {
  return runtime(__func__, [&] { return query_stream(stream); });
}

error_code API(StreamWaitEvent)(stream_t stream, event_t event, unsigned) {
  return runtime(__func__, [&] { return wait_for_event(stream, event); });
}

error_code API(LaunchHostFunc)(stream_t stream, API(HostFn_t) function, void* data) {
  return runtime(__func__, [&] { return launch(stream, [=] { function(data); }); });
}

error_code API(StreamAddCallback)(stream_t stream, API(StreamCallback_t) callback, void* data,
                                  unsigned) {
  const auto notify = [=] { callback(stream, API(PeekAtLastError)(), data); };
  return runtime(__func__, [&] { return launch(stream, notify, true); });
}

error_code API(EventCreate)(event_t* event) {
  return runtime(__func__, [&] { return create_event(untyped(event), releases_to_system(0)); });
}

error_code API(EventCreateWithFlags)(event_t* event, unsigned flags) {
  return runtime(__func__, [&] {
    return create_event(untyped(event), releases_to_system(flags),
                        (flags & API(EventInterprocess)) != 0);
  });
}

error_code API(EventDestroy)(event_t event) {
  return runtime(__func__, effect::completes, [&] { return destroy_event(event); });
}

error_code API(EventRecord)(event_t event, stream_t stream) {
  return runtime(__func__, [&] { return record_event(event, stream); });
}

error_code API(EventSynchronize)(event_t event) {
  return runtime(__func__, effect::completes, [&] { return synchronize_event(event); });
}

error_code API(EventQuery)(event_t event) {
  return runtime(__func__, [&] { return query_event(event); });
}

error_code API(Malloc)(void** address, size_t bytes) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::device); });
}

error_code API(MallocAsync)(void** address, size_t bytes, stream_t) {
  return runtime(__func__, effect::allocates,
                 [&] { return allocate(address, bytes, space::device); });
}

error_code API(Free)(void* address) {
  return runtime(__func__, effect::completes, [&] {
    bound_context();
    // A real free waits for the device. Where that is not promised, the stand-in waits only for an
    // allocation of one byte, which is freed for that wait, so that nothing relies on it by chance.
    if (address != nullptr && (free_synchronizes || locate(address).bytes == 1)) {
      synchronize_device();
    }
    return release(address, space::device);
  });
}

error_code API(FreeAsync)(void* address, stream_t stream) {
  return runtime(__func__, effect::completes,
                 [&] { return enqueue(stream, [=] { release(address, space::device); }); });
}

error_code API(HostRegister)(void* address, size_t bytes, unsigned flags) {
  const bool read_only = (flags & 0x08U) != 0;  // Not every release of HIP has a name for it.
  return runtime(__func__, effect::allocates,
                 [&] { return register_host(address, bytes, read_only); });
}

error_code API(HostUnregister)(void* address) {
  return runtime(__func__, effect::completes, [&] { return release(address, space::registered); });
}

error_code API(HostGetDevicePointer)(void** device, void* host, unsigned) {
  return runtime(__func__, [&] {
    const region found = locate(host);
    if (found.where == space::pageable || found.on_device()) return status::invalid_value;
    *device = host;
    return status::ok;
  });
}

error_code API(Memcpy)(void* to, const void* from, size_t bytes, API(MemcpyKind) kind) {
  return copy_call(__func__, {to, bytes, from, bytes, bytes, 1}, kind, nullptr, false);
}

error_code API(MemcpyAsync)(void* to, const void* from, size_t bytes, API(MemcpyKind) kind,
                            stream_t stream) {
  return copy_call(__func__, {to, bytes, from, bytes, bytes, 1}, kind, stream, true);
}

error_code API(Memcpy2D)(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                         size_t width, size_t height, API(MemcpyKind) kind) {
  return copy_call(__func__, {to, to_pitch, from, from_pitch, width, height}, kind, nullptr, false);
}

error_code API(Memcpy2DAsync)(void* to, size_t to_pitch, const void* from, size_t from_pitch,
                              size_t width, size_t height, API(MemcpyKind) kind, stream_t stream) {
  return copy_call(__func__, {to, to_pitch, from, from_pitch, width, height}, kind, stream, true);
}

error_code API(Memset)(void* address, int value, size_t bytes) {
  return runtime(__func__, [&] { return fill(address, value, bytes, nullptr); });
}

error_code API(MemsetAsync)(void* address, int value, size_t bytes, stream_t stream) {
  return runtime(__func__, [&] { return fill(address, value, bytes, stream); });
}

}  // extern "C"
