// The real runtime never maps a buffer: a map is a read into host memory of the layer's, and an
// unmap a write from it. Nor does it see host pointers, so the device always has its own copy.
#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>

#include "opencl_layer.hpp"

namespace standin::opencl {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access =
    CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags placement =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;
constexpr std::size_t page = 4096;
constexpr std::size_t small = std::size_t{16} << 20;

using bytes_ptr = std::shared_ptr<std::vector<std::byte>>;

struct storage : allocation {
  std::byte* user_memory = nullptr;  ///< With USE_HOST_PTR.
  std::byte* svm = nullptr;          ///< Instead, if that was an SVM block.
  bool has_destructor = false;
  int handles = 0;
  /// What poison has replaced in `user_memory`, by offset.
  std::vector<std::pair<std::size_t, bytes_ptr>> displaced;
  /// The host's copies of mappings that were never ended. Commands may still be filling them.
  std::vector<std::shared_ptr<void>> abandoned;

  void restore_user_memory() {
    for (const auto& [offset, old] : displaced) {
      std::memcpy(user_memory + offset, old->data(), old->size());
    }
    displaced.clear();
  }
};

struct buffer {
  std::shared_ptr<storage> memory;
  cl_mem_flags flags = 0;
  std::size_t origin = 0;
  std::size_t bytes = 0;
  int references = 1;
  std::shared_ptr<void> part{};  ///< Set for a sub-buffer. See `use_of_part`.
};

struct buffers {
  std::map<cl_mem, buffer> live;
  std::deque<mapping> quarantine;
  std::size_t quarantined_bytes = 0;
};

buffers& state() {
  static auto* const instance = new buffers;
  return *instance;
}

buffer* lookup(cl_mem handle) {
  const auto found = state().live.find(handle);
  return found == state().live.end() ? nullptr : &found->second;
}

cl_mem remember(cl_mem handle, const buffer& made) {
  if (handle == nullptr) return nullptr;
  ++made.memory->handles;
  state().live[handle] = made;
  count_handle("cl_mem", 1);
  return handle;
}

cl_int check_flags(cl_mem_flags flags, const void* host) {
  const bool takes_pointer = (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0;
  if (takes_pointer != (host != nullptr)) {
    return misuse("a host pointer goes with USE_HOST_PTR or COPY_HOST_PTR", CL_INVALID_HOST_PTR);
  }
  const bool clash =
      ((flags & CL_MEM_USE_HOST_PTR) != 0 && (flags & placement) != CL_MEM_USE_HOST_PTR) ||
      std::popcount(flags & kernel_access) > 1 || std::popcount(flags & host_access) > 1;
  return clash ? misuse("flags that exclude each other") : CL_SUCCESS;
}

cl_int check_host_access(cl_mem handle, bool reads, bool writes) {
  const buffer* found = lookup(handle);
  if (found == nullptr) return misuse("not a live buffer", CL_INVALID_MEM_OBJECT);
  const cl_mem_flags forbidding = CL_MEM_HOST_NO_ACCESS | (reads ? CL_MEM_HOST_WRITE_ONLY : 0) |
                                  (writes ? CL_MEM_HOST_READ_ONLY : 0);
  return (found->flags & forbidding) == 0 ? CL_SUCCESS : CL_INVALID_OPERATION;
}

cl_int check_transfer(cl_mem handle, role how, std::size_t bytes) {
  if (bytes == 0) return misuse("size 0, or a zero extent");
  return check_host_access(handle, how == role::reads, how == role::writes);
}

std::size_t volume(const size_t* region) { return region[0] * region[1] * region[2]; }

// An ended mapping stays poisoned for a while, so the next one gets another address.
void retire(const mapping& ended) {
  fill_with_poison(ended.address, ended.bytes);
  state().quarantine.push_back(ended);
  state().quarantined_bytes += ended.bytes;
  while (state().quarantine.size() > 16 ||
         (state().quarantined_bytes > small && state().quarantine.size() > 1)) {
    const mapping oldest = state().quarantine.front();
    if (!still_poisoned(oldest.address, oldest.bytes)) violation("a write came after its unmap");
    std::free(oldest.address - oldest.offset % page);
    state().quarantined_bytes -= oldest.bytes;
    state().quarantine.pop_front();
  }
}

}  // namespace

std::shared_ptr<allocation> find_buffer(cl_mem handle) {
  const buffer* found = lookup(handle);
  if (found == nullptr) return nullptr;
  return found->memory->svm != nullptr ? find_svm(found->memory->svm) : found->memory;
}

std::shared_ptr<void> use_of_part(cl_mem handle) {
  const buffer* found = lookup(handle);
  return found == nullptr ? nullptr : found->part;
}

}  // namespace standin::opencl

using namespace standin;
using namespace standin::opencl;

extern "C" {

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* host,
                      cl_int* error) {
  const entry call{__func__};
  cl_int code = bytes == 0 ? misuse("size 0", CL_INVALID_BUFFER_SIZE) : check_flags(flags, host);
  if (code == CL_SUCCESS && call.fails()) code = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  if (code != CL_SUCCESS) return answer(cl_mem{}, code, error);
  const auto memory = std::make_shared<storage>();
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    (starts_svm(host, bytes) ? memory->svm : memory->user_memory) = static_cast<std::byte*>(host);
  }
  std::vector<std::byte> undefined(host == nullptr && bytes <= small ? bytes : 0);
  if (!undefined.empty()) fill_with_poison(host = undefined.data(), bytes);
  const cl_mem_flags pointer = memory->svm != nullptr ? CL_MEM_USE_HOST_PTR : CL_MEM_COPY_HOST_PTR;
  const cl_mem_flags real_flags = (flags & kernel_access) | (host ? pointer : 0);
  return remember(REAL(clCreateBuffer)(context, real_flags, bytes, host, error),
                  {memory, flags, 0, bytes});
}

cl_mem clCreateSubBuffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* info, cl_int* error) {
  const entry call{__func__};
  const buffer* whole = lookup(parent);
  if (whole == nullptr) return answer(cl_mem{}, misuse("not a live buffer"), error);
  if (call.fails()) return answer(cl_mem{}, CL_OUT_OF_RESOURCES, error);
  const auto& region = *static_cast<const cl_buffer_region*>(info);
  cl_int code = CL_SUCCESS;
  cl_mem made = REAL(clCreateSubBuffer)(parent, flags & ~host_access, type, info, &code);
  if (code == CL_MISALIGNED_SUB_BUFFER_OFFSET) misuse("the origin lacks the base alignment");
  if (region.size == 0) misuse("size 0");
  for (const cl_mem_flags group : {kernel_access, host_access, placement}) {
    if ((flags & group) == 0) flags |= whole->flags & group;
  }
  const buffer part{whole->memory, flags, region.origin, region.size, 1, std::make_shared<char>()};
  return answer(remember(made, part), code, error);
}

cl_int clRetainMemObject(cl_mem handle) {
  const entry call{__func__, false};
  // A sub-buffer can name a parent that the program has released.
  if (buffer* found = lookup(handle)) {
    ++found->references;
    count_handle("cl_mem", 1);
  }
  return REAL(clRetainMemObject)(handle);
}

cl_int clReleaseMemObject(cl_mem handle) {
  const entry call{__func__, false};
  buffer* found = lookup(handle);
  if (found != nullptr) count_handle("cl_mem", -1);
  if (found != nullptr && --found->references == 0) {
    const std::shared_ptr<storage> memory = found->memory;
    if (found->part) memory->dying_parts.push_back(found->part);
    state().live.erase(handle);
    if (--memory->handles == 0) {
      settle();
      for (const mapping& left : memory->mappings) {
        if (memory->user_memory != nullptr) break;
        memory->abandoned.emplace_back(left.address - left.offset % page, std::free);
      }
      memory->drop_mappings();
      memory->restore_user_memory();
      if (memory->user_memory && memory->pending > 0 && !memory->has_destructor && !device_lost()) {
        misuse("USE_HOST_PTR storage is still in use, and nothing will say when that ends");
      }
    }
  }
  return REAL(clReleaseMemObject)(handle);
}

cl_int clSetMemObjectDestructorCallback(cl_mem handle, void (*callback)(cl_mem, void*),
                                        void* data) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_HOST_MEMORY;
  if (const buffer* found = lookup(handle)) found->memory->has_destructor = true;
  return REAL(clSetMemObjectDestructorCallback)(handle, callback, data);
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info what, size_t bytes, void* value,
                          size_t* size) {
  const entry call{__func__};
  if (call.fails()) return CL_OUT_OF_RESOURCES;
  const cl_int code = REAL(clGetMemObjectInfo)(handle, what, bytes, value, size);
  const buffer* found = lookup(handle);
  if (code != CL_SUCCESS || value == nullptr || found == nullptr) return code;
  std::byte* user_memory = found->memory->user_memory;
  if (what == CL_MEM_FLAGS) {
    *static_cast<cl_mem_flags*>(value) = found->flags;
  } else if (what == CL_MEM_HOST_PTR) {
    *static_cast<void**>(value) = user_memory ? user_memory + found->origin : nullptr;
  } else if (what == CL_MEM_MAP_COUNT) {
    *static_cast<cl_uint*>(value) = static_cast<cl_uint>(found->memory->mappings.size());
  }
  return code;
}

void* clEnqueueMapBuffer(cl_command_queue queue, cl_mem handle, cl_bool blocking,
                         cl_map_flags flags, size_t offset, size_t bytes, cl_uint count,
                         const cl_event* list, cl_event* event, cl_int* error) {
  entry call{__func__};
  cl_int code = check_host_access(handle, (flags & CL_MAP_READ) != 0, flags != CL_MAP_READ);
  if (code != CL_SUCCESS) return answer<void*>(nullptr, code, error);
  const buffer target = *lookup(handle);
  storage& memory = *target.memory;
  mapping made{nullptr, target.origin + offset, bytes, flags};
  code = memory.admit(made, target.origin + target.bytes);
  if (code != CL_SUCCESS) return answer<void*>(nullptr, code, error);
  const role how = made.writes() ? role::maps_to_write : role::maps_to_read;
  const bool drops = flags == CL_MAP_WRITE_INVALIDATE_REGION;
  const auto submit = [&](auto... sync) {
    void* pages = nullptr;
    if (!memory.user_memory && posix_memalign(&pages, page, made.offset % page + bytes) != 0) {
      return CL_OUT_OF_HOST_MEMORY;
    }
    memory.restore_user_memory();
    made.address = pages ? static_cast<std::byte*>(pages) + made.offset % page
                         : memory.user_memory + made.offset;
    if (pages != nullptr || drops) fill_with_poison(made.address, bytes);
    const cl_int result = drops ? REAL(clEnqueueMarkerWithWaitList)(queue, sync...)
                                : REAL(clEnqueueReadBuffer)(queue, handle, CL_FALSE, offset, bytes,
                                                            made.address, sync...);
    if (result != CL_SUCCESS) std::free(pages);
    return result;
  };
  code = call.enqueue({queue, count, list, event, {{target.memory, how}}, blocking != CL_FALSE},
                      submit, [&] { memory.add(made); });
  return answer<void*>(made.address, code, error);
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem handle, void* address, cl_uint count,
                               const cl_event* list, cl_event* event) {
  entry call{__func__};
  if (lookup(handle) == nullptr) return misuse("not a live buffer", CL_INVALID_MEM_OBJECT);
  const buffer target = *lookup(handle);
  storage& memory = *target.memory;
  const auto found = std::find_if(memory.mappings.begin(), memory.mappings.end(),
                                  [&](const mapping& held) { return held.address == address; });
  if (found == memory.mappings.end()) return not_mapped();
  const mapping ended = *found;
  const auto written = std::make_shared<std::vector<std::byte>>(
      ended.address, ended.address + (ended.writes() ? ended.bytes : 0));
  const auto submit = [&](auto... sync) {
    if (!ended.writes()) return REAL(clEnqueueMarkerWithWaitList)(queue, sync...);
    return REAL(clEnqueueWriteBuffer)(queue, handle, CL_FALSE, ended.offset - target.origin,
                                      ended.bytes, written->data(), sync...);
  };
  const request wanted{queue, count,           list,   event, {{target.memory, role::unmaps}},
                       false, ordering::plain, written};
  return call.enqueue(wanted, submit, [&] {
    memory.remove(*found);
    if (memory.user_memory == nullptr) return retire(ended);
    if (!ended.writes()) return;
    memory.displaced.emplace_back(ended.offset, written);
    fill_with_poison(ended.address, ended.bytes);
  });
}

}  // extern "C"

#include "opencl_transfers.inc"
