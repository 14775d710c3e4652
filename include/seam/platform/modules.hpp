#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__linux__)
#include <dlfcn.h>
#endif

// The program and the shared libraries that are loaded in this process.

namespace seam::detail {

/// Keeps the library that holds `address` loaded until the process ends, whatever `dlclose` says.
inline void keep_loaded([[maybe_unused]] const void* address) noexcept {
#if defined(__linux__)
  if (Dl_info module{}; dladdr(address, &module) != 0) {
    if (dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
  }
#endif
}

#if defined(__linux__)

int register_at_exit(void (*handler)(void*), void* argument, void* module) asm("__cxa_atexit");

/// Unlike `std::atexit`, this does not tie the handler to the end of the calling module.
inline void run_last_at_exit(void (*handler)(void*)) noexcept {
  register_at_exit(handler, nullptr, nullptr);
}

#endif

#if defined(__linux__) && defined(__LP64__)

// These mirror <link.h>, whose thousands of macros must stay out of users' programs.
struct loaded_segment {
  static constexpr std::uint32_t notes = 4;

  std::uint32_t type, flags;
  std::uint64_t offset, address, physical_address, file_size, size, alignment;
};

struct loaded_module {
  std::uintptr_t base;
  const char* name;
  const loaded_segment* segments;
  std::uint16_t segment_count;
};

int iterate_modules(int (*visit)(loaded_module*, std::size_t, void*),
                    void* context) asm("dl_iterate_phdr");

/// Calls `visit(segment, start)` for the segments of one type in every module, under the loader's
/// lock.
template <class Visit>
void for_each_segment(std::uint32_t type, Visit visit) {
  auto in_module = [&](const loaded_module& module) {
    for (std::size_t i = 0; i < module.segment_count; ++i) {
      const loaded_segment& segment = module.segments[i];
      if (segment.type != type) continue;
      visit(segment, reinterpret_cast<char*>(module.base + segment.address));
    }
    return 0;
  };
  const auto call = [](loaded_module* module, std::size_t, void* erased) {
    return (*static_cast<decltype(in_module)*>(erased))(*module);
  };
  iterate_modules(call, &in_module);
}

#endif

}  // namespace seam::detail
