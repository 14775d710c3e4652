// Preloaded under compute-sanitizer. That tool forgets an imported buffer's address when the
// external memory is destroyed, although cudaFree gave the address up before. If another thread was
// given it in between, the tool reports that thread's kernels as out of bounds. So here nothing
// allocates between those two calls.
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include <cstddef>
#include <mutex>
#include <set>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

std::recursive_mutex turn;
thread_local int awaiting_destroy = 0;

// Never destroyed, since static owners free at exit.
std::set<void*>& imported() {
  static auto* const addresses = new std::set<void*>;
  return *addresses;
}

}  // namespace

extern "C" {

cudaError_t cudaMalloc(void** address, std::size_t bytes) {
  const std::lock_guard lock{turn};
  return REAL(cudaMalloc)(address, bytes);
}

cudaError_t cudaHostAlloc(void** address, std::size_t bytes, unsigned flags) {
  const std::lock_guard lock{turn};
  return REAL(cudaHostAlloc)(address, bytes, flags);
}

cudaError_t cudaExternalMemoryGetMappedBuffer(void** address, cudaExternalMemory_t memory,
                                              const cudaExternalMemoryBufferDesc* range) {
  const std::lock_guard lock{turn};
  const cudaError_t code = REAL(cudaExternalMemoryGetMappedBuffer)(address, memory, range);
  if (code == cudaSuccess) imported().insert(*address);
  return code;
}

cudaError_t cudaFree(void* address) {
  turn.lock();
  if (imported().erase(address) != 0) {
    ++awaiting_destroy;
  } else {
    turn.unlock();
  }
  return REAL(cudaFree)(address);
}

cudaError_t cudaDestroyExternalMemory(cudaExternalMemory_t memory) {
  const cudaError_t code = REAL(cudaDestroyExternalMemory)(memory);
  if (awaiting_destroy > 0) {
    --awaiting_destroy;
    turn.unlock();
  }
  return code;
}

}  // extern "C"
