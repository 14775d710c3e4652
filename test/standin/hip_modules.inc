// More of hip_runtime.cpp: hiprtc, and the modules that it makes.

// The "code object" is the source itself, in which a kernel is then looked up by name.
struct _hiprtcProgram {  // NOLINT(bugprone-reserved-identifier): the header names it
  std::string source;
};

struct ihipModule_t {
  std::string source;
};

namespace {

template <class F>
hiprtcResult compiler(const char* name, effect kind, F body) {
  return run(name, kind, body) == status::ok ? HIPRTC_SUCCESS : HIPRTC_ERROR_INTERNAL_ERROR;
}

}  // namespace

extern "C" {

hipError_t hipModuleLoadData(hipModule_t* module, const void* image) {
  return runtime(__func__, [&] {
    *module = new ihipModule_t{static_cast<const char*>(image)};
    count_handle("module", 1);
  });
}

hipError_t hipModuleUnload(hipModule_t module) {
  return runtime(__func__, effect::completes, [&] {
    delete module;
    count_handle("module", -1);
  });
}

hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
  return runtime(__func__, [&] {
    if (module->source.find(name) == std::string::npos) return status::not_found;
    const kernel found = find_kernel(name);
    *function = reinterpret_cast<hipFunction_t>(found);
    return found ? status::ok : misuse(std::string{"the stand-in lacks "} + name);
  });
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned grid_x, unsigned grid_y,
                                 unsigned grid_z, unsigned block_x, unsigned block_y,
                                 unsigned block_z, unsigned, hipStream_t stream, void** arguments,
                                 void**) {
  return runtime(__func__, [&] {
    const unsigned block = block_x * block_y * block_z;
    if (grid_x == 0 || grid_y == 0 || grid_z == 0 || block == 0 || block > 1024) {
      return misuse("an invalid launch configuration");
    }
    return launch(stream, [run = reinterpret_cast<kernel>(function)(arguments, grid_x, block_x)] {
      if (const standin::device_work running; running) run();
    });
  });
}

const char* hiprtcGetErrorString(hiprtcResult result) {
  return result == HIPRTC_SUCCESS ? "HIPRTC_SUCCESS" : "HIPRTC_ERROR_INTERNAL_ERROR";
}

hiprtcResult hiprtcCreateProgram(hiprtcProgram* program, const char* source, const char*, int,
                                 const char**, const char**) {
  return compiler(__func__, effect::plain, [&] {
    *program = new _hiprtcProgram{source};
    count_handle("program", 1);
  });
}

hiprtcResult hiprtcDestroyProgram(hiprtcProgram* program) {
  return compiler(__func__, effect::completes, [&] {
    delete *program;
    count_handle("program", -1);
  });
}

hiprtcResult hiprtcCompileProgram(hiprtcProgram, int, const char**) {
  return compiler(__func__, effect::plain, [] {});
}

hiprtcResult hiprtcGetProgramLogSize(hiprtcProgram, size_t* bytes) {
  return compiler(__func__, effect::plain, [&] { *bytes = 1; });
}

hiprtcResult hiprtcGetProgramLog(hiprtcProgram, char* log) {
  return compiler(__func__, effect::plain, [&] { *log = '\0'; });
}

hiprtcResult hiprtcGetCodeSize(hiprtcProgram program, size_t* bytes) {
  return compiler(__func__, effect::plain, [&] { *bytes = program->source.size() + 1; });
}

hiprtcResult hiprtcGetCode(hiprtcProgram program, char* code) {
  return compiler(__func__, effect::plain,
                  [&] { std::memcpy(code, program->source.c_str(), program->source.size() + 1); });
}

}  // extern "C"
