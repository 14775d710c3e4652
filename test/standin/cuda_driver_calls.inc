// The driver API. As with the real runtime, it is reached only through cudaGetDriverEntryPoint.

// A module holds the library's one kernel, and is also the handle of that.
struct CUmod_st {
  context* owner = current_context();
  std::shared_ptr<std::atomic<bool>> loaded = std::make_shared<std::atomic<bool>>(true);
};

namespace {

// The two APIs number the errors in `codes` alike.
template <class F>
CUresult driver(const char* name, effect kind, F body) {
  return static_cast<CUresult>(entry_for(run(name, kind, body)).code);
}

CUcontext outward(context* inner) { return reinterpret_cast<CUcontext>(inner); }
context* inward(CUcontext outer) { return reinterpret_cast<context*>(outer); }

#define ENTRY(name, kind, parameters, ...) \
  {#name, reinterpret_cast<void*>(         \
              +[] parameters { return driver(#name, effect::kind, [&] { __VA_ARGS__; }); })}

CUresult error_name(CUresult code, const char** name) {
  *name = cudaGetErrorName(static_cast<cudaError_t>(code));
  return CUDA_SUCCESS;
}

status retain_primary(CUcontext* found, int device) {
  if (!is_device(device)) return status::invalid_device;
  *found = outward(primary_context(device));
  count_handle("primary_context", 1);
  return status::ok;
}

status pop(CUcontext* popped) {
  context* old = pop_context();
  if (popped != nullptr) *popped = outward(old);
  return old != nullptr ? status::ok : misuse("no context is current");
}

status address_range(CUdeviceptr* base, size_t* bytes, CUdeviceptr address) {
  const region found = locate(reinterpret_cast<void*>(address));
  if (base != nullptr) *base = reinterpret_cast<CUdeviceptr>(found.base);
  if (bytes != nullptr) *bytes = found.bytes;
  return found.base != nullptr ? status::ok : status::not_found;
}

status load_module(CUmodule* made, const void* image) {
  if (current_context() == nullptr) return misuse("no context is current");
  if (std::strstr(static_cast<const char*>(image), ".entry seam_copy_blocks(") == nullptr) {
    return misuse("the stand-in lacks this module");
  }
  *made = new CUmod_st;
  count_handle("module", 1);
  return status::ok;
}

void unload_module(CUmodule old) {
  *old->loaded = false;
  delete old;
  count_handle("module", -1);
}

status find_function(CUfunction* found, CUmodule in, std::string_view name) {
  *found = reinterpret_cast<CUfunction>(in);
  return name == "seam_copy_blocks" ? status::ok : status::not_found;
}

status launch_kernel(CUfunction function, unsigned groups, unsigned threads, CUstream stream,
                     void** arguments) {
  const CUmod_st& in = *reinterpret_cast<CUmodule>(function);
  if (groups == 0 || threads == 0 || threads > 1024) return misuse("an invalid launch configuration");
  stream_info info;
  if (const status result = describe_stream(stream, info); result != status::ok) return result;
  if (info.owner != in.owner || current_context() != in.owner) {
    return misuse("the kernel belongs to another context", status::invalid_handle);
  }
  return enqueue(stream, [loaded = in.loaded, job = block_kernel(arguments, groups, threads)] {
    if (!*loaded) violation("a module was unloaded before its kernel ran");
    job();
  });
}

void* driver_entry_point(std::string_view name) {
  const std::map<std::string_view, void*> entries {
    {"cuGetErrorName", reinterpret_cast<void*>(error_name)},
        {"cuGetErrorString", reinterpret_cast<void*>(error_name)},
        ENTRY(cuInit, plain, (unsigned), return status::ok),
        ENTRY(cuDeviceGet, plain, (CUdevice * device, int ordinal), *device = ordinal;
              return is_device(ordinal) ? status::ok : status::invalid_device),
        ENTRY(cuDeviceGetUuid, plain, (CUuuid * id, CUdevice device),
              std::memcpy(id, uuid(device).data(), sizeof *id)),
        ENTRY(cuDevicePrimaryCtxRetain, plain, (CUcontext * found, CUdevice device),
              return retain_primary(found, device)),
        ENTRY(cuDevicePrimaryCtxRelease, completes, (CUdevice),
              count_handle("primary_context", -1)),
        // The form of CUDA 13. A context is never freed, so that its address stays unique.
        ENTRY(cuCtxCreate, plain, (CUcontext * made, void*, unsigned, CUdevice device),
              static auto* const all = new std::map<std::size_t, context>;
              push_context(&((*all)[all->size()] = context{device}));
              *made = outward(current_context())),
        ENTRY(cuCtxDestroy, completes, (CUcontext old),
              if (current_context() == inward(old)) pop_context()),
        ENTRY(cuCtxGetCurrent, selects, (CUcontext * found), *found = outward(current_context())),
        ENTRY(cuCtxSetCurrent, selects, (CUcontext wanted), set_context(inward(wanted))),
        ENTRY(cuCtxPushCurrent, selects, (CUcontext wanted), push_context(inward(wanted))),
        ENTRY(cuCtxPopCurrent, selects, (CUcontext * popped), return pop(popped)),
        ENTRY(cuCtxGetDevice, plain, (CUdevice * device),
              if (current_context() == nullptr) return status::invalid_value;
              *device = current_context()->device; return status::ok),
        ENTRY(cuStreamGetCtx, plain, (CUstream stream, CUcontext * found),
              return read_stream(stream, [&](auto& info) { *found = outward(info.owner); })),
        ENTRY(cuMemGetAddressRange, plain, (CUdeviceptr * base, size_t* bytes, CUdeviceptr address),
              return address_range(base, bytes, address)),
        ENTRY(cuModuleLoadData, allocates, (CUmodule * made, const void* image),
              return load_module(made, image)),
        ENTRY(cuModuleUnload, completes, (CUmodule old), unload_module(old)),
        ENTRY(cuModuleGetFunction, plain, (CUfunction * found, CUmodule in, const char* wanted),
              return find_function(found, in, wanted)),
        ENTRY(cuLaunchKernel, plain,
              (CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
               unsigned block_x, unsigned block_y, unsigned block_z, unsigned, CUstream stream,
               void** arguments, void**),
              if (grid_y * grid_z * block_y * block_z != 1) return misuse("more than one axis");
              return launch_kernel(function, grid_x, block_x, stream, arguments)),
  };
  const auto found = entries.find(name);
  return found == entries.end() ? nullptr : found->second;
}

}  // namespace
