// Host and device share an SVM address, so a coarse-grained block cannot have two copies. Instead
// its bytes are taken away, and poison put there, whenever it is neither mapped nor in use by a
// command that declared it.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <thread>

#include "opencl_layer.hpp"

namespace standin::opencl {
namespace {

constexpr std::size_t small = std::size_t{4} << 20;

std::atomic<int> frees_under_way{0};

struct block : allocation {
  cl_context context = nullptr;
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  int users = 1;
  std::vector<std::byte> hidden;

  void begin_use() override {
    if (users++ != 0 || hidden.empty() || base == nullptr) return;
    if (!still_poisoned(base, bytes)) violation("coarse-grained SVM was written without a map");
    std::memcpy(base, hidden.data(), bytes);
  }

  void end_use() override {
    if (--users != 0 || !needs_maps || bytes > small || base == nullptr) return;
    hidden.assign(base, base + bytes);
    fill_with_poison(base, bytes);
  }

  [[nodiscard]] std::size_t offset_of(const void* address) const {
    return static_cast<std::size_t>(static_cast<const std::byte*>(address) - base);
  }
};

std::map<const void*, std::shared_ptr<block>>& blocks() {
  static auto* const instance = new std::map<const void*, std::shared_ptr<block>>;
  return *instance;
}

std::shared_ptr<block> lookup(const void* address) {
  const auto next = blocks().upper_bound(address);
  if (next == blocks().begin()) return nullptr;
  const auto& found = std::prev(next)->second;
  return found->offset_of(address) < found->bytes ? found : nullptr;
}

// Mapped SVM is host memory to a copy, like any other.
touch operand(const void* address, std::size_t bytes, role how) {
  const auto found = lookup(address);
  if (!found) return {nullptr, how};
  const std::size_t offset = found->offset_of(address);
  if (bytes > found->bytes - offset) misuse("the range runs past its block");
  for (const mapping& held : found->mappings) {
    if (held.offset <= offset && offset + bytes <= held.offset + held.bytes) return {nullptr, how};
  }
  return {found, how};
}

void forget(block& freed) {
  freed.begin_use();
  freed.drop_mappings();
  count_handle("cl_svm", -1);
  const void* base = freed.base;
  freed.base = nullptr;
  blocks().erase(base);
}

bool device_supports(cl_context context, cl_svm_mem_flags flags) {
  cl_device_svm_capabilities needed = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  if ((flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) != 0) needed |= CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
  if ((flags & CL_MEM_SVM_ATOMICS) != 0) needed |= CL_DEVICE_SVM_ATOMICS;
  std::vector<cl_device_id> devices(16);
  REAL(clGetContextInfo)(context, CL_CONTEXT_DEVICES, 16 * sizeof(void*), devices.data(), nullptr);
  cl_device_svm_capabilities has = 0;
  REAL(clGetDeviceInfo)(devices[0], CL_DEVICE_SVM_CAPABILITIES, sizeof has, &has, nullptr);
  return (has & settings().svm_capabilities & needed) == needed;
}

}  // namespace

std::shared_ptr<allocation> find_svm(const void* address) { return lookup(address); }

bool starts_svm(const void* address, std::size_t bytes) {
  const auto found = lookup(address);
  return found && found->base == address && bytes <= found->bytes;
}

std::vector<std::shared_ptr<allocation>> blocks_reached_from(const allocation& memory) {
  std::vector<std::shared_ptr<allocation>> reached;
  const auto* from = dynamic_cast<const block*>(&memory);
  if (from == nullptr || from->needs_maps || from->bytes > 4096 || from->pending > 0) return {};
  for (std::size_t at = 0; at + sizeof(void*) <= from->bytes; at += sizeof(void*)) {
    void* word = nullptr;
    std::memcpy(&word, from->base + at, sizeof word);
    if (const auto target = lookup(word)) reached.push_back(target);
  }
  return reached;
}

}  // namespace standin::opencl

using namespace standin;
using namespace standin::opencl;

extern "C" {

void* clSVMAlloc(cl_context context, cl_svm_mem_flags flags, size_t bytes, cl_uint alignment) {
  const entry call{__func__};
  if (frees_under_way != 0) misuse("it leaks on NVIDIA's runtime during another thread's free");
  if (bytes == 0 || !device_supports(context, flags)) {
    misuse(bytes == 0 ? "size 0" : "the device lacks this SVM capability");
    return nullptr;
  }
  if (call.fails() || alignment > 128) return nullptr;
  void* base = REAL(clSVMAlloc)(context, flags, bytes, alignment);
  if (base == nullptr) return nullptr;
  const auto made = blocks()[base] = std::make_shared<block>();
  made->context = context;
  made->base = static_cast<std::byte*>(base);
  made->bytes = bytes;
  made->needs_maps = (flags & CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0;
  fill_with_poison(base, bytes);
  made->end_use();
  count_handle("cl_svm", 1);
  return base;
}

void clSVMFree(cl_context context, void* address) {
  if (settings().nvidia_opencl) {
    ++frees_under_way;
    std::this_thread::sleep_for(std::chrono::microseconds{200});
    --frees_under_way;
  }
  const entry call{__func__, false};
  if (address == nullptr) return;
  settle();
  const auto found = lookup(address);
  if (!found || found->base != address || found->context != context) {
    misuse("not a live block of this context");
    return;
  }
  forget(*found);
  // The block is then left alone, so that the late work has somewhere to run.
  if (found->pending == 0) return REAL(clSVMFree)(context, address);
  if (!device_lost()) misuse("it does not wait, and work on this block is unfinished");
}

cl_int clEnqueueSVMFree(cl_command_queue queue, cl_uint pointers, void** addresses,
                        void (*callback)(cl_command_queue, cl_uint, void**, void*), void* data,
                        cl_uint count, const cl_event* list, cl_event* event) {
  entry call{__func__};
  request wanted{queue, count, list, event};
  for (cl_uint i = 0; callback == nullptr && i < pointers; ++i) {
    if (!lookup(addresses[i])) return misuse("not a live block");
    wanted.touches.push_back({lookup(addresses[i]), role::frees});
  }
  const auto submit = [&](auto... sync) {
    return REAL(clEnqueueSVMFree)(queue, pointers, addresses, callback, data, sync...);
  };
  return call.enqueue(wanted, submit, [&] {
    for (const touch& freed : wanted.touches) forget(static_cast<block&>(*freed.memory));
  });
}

cl_int clEnqueueSVMMap(cl_command_queue queue, cl_bool blocking, cl_map_flags flags, void* address,
                       size_t bytes, cl_uint count, const cl_event* list, cl_event* event) {
  entry call{__func__};
  const auto found = lookup(address);
  if (!found) return misuse("not a live block");
  const mapping made{static_cast<std::byte*>(address), found->offset_of(address), bytes, flags};
  if (const cl_int code = found->admit(made, found->bytes)) return code;
  for (const mapping& held : found->mappings) {
    if (held.address == address) return misuse("mapped already, and NVIDIA does not count maps");
  }
  const role how = made.writes() ? role::maps_to_write : role::maps_to_read;
  const cl_int code = call.enqueue(
      {queue, count, list, event, {{found, how}}, blocking != CL_FALSE},
      [&](auto... sync) { return REAL(clEnqueueMarkerWithWaitList)(queue, sync...); },
      [&] {
        found->add(made);
        found->begin_use();
      });
  if (code == CL_SUCCESS && flags == CL_MAP_WRITE_INVALIDATE_REGION &&
      (blocking != CL_FALSE || found->pending == 1)) {
    fill_with_poison(address, bytes);
  }
  return code;
}

cl_int clEnqueueSVMUnmap(cl_command_queue queue, void* address, cl_uint count, const cl_event* list,
                         cl_event* event) {
  entry call{__func__};
  const auto found = lookup(address);
  if (!found) return misuse("not a live block");
  const auto ended = std::find_if(found->mappings.begin(), found->mappings.end(),
                                  [&](const mapping& held) { return held.address == address; });
  if (ended == found->mappings.end()) return not_mapped();
  return call.enqueue(
      {queue, count, list, event, {{found, role::unmaps}}},
      [&](auto... sync) { return REAL(clEnqueueMarkerWithWaitList)(queue, sync...); },
      [&] {
        found->remove(*ended);
        found->end_use();
      });
}

cl_int clEnqueueSVMMemcpy(cl_command_queue queue, cl_bool blocking, void* to, const void* from,
                          size_t bytes, cl_uint count, const cl_event* list, cl_event* event) {
  entry call{__func__};
  if (bytes == 0) return misuse("size 0");
  const std::vector ends{operand(to, bytes, role::writes), operand(from, bytes, role::reads)};
  return call.enqueue({queue, count, list, event, ends, blocking != CL_FALSE}, [&](auto... sync) {
    return REAL(clEnqueueSVMMemcpy)(queue, CL_FALSE, to, from, bytes, sync...);
  });
}

cl_int clEnqueueSVMMemFill(cl_command_queue queue, void* to, const void* pattern, size_t size,
                           size_t bytes, cl_uint count, const cl_event* list, cl_event* event) {
  entry call{__func__};
  if (settings().nvidia_opencl) misuse("it leaks on NVIDIA's runtime");
  if (const cl_int code = check_pattern(size, reinterpret_cast<size_t>(to), bytes)) return code;
  const auto found = lookup(to);
  if (!found || bytes > found->bytes - found->offset_of(to)) return misuse("not inside a block");
  return call.enqueue({queue, count, list, event, {{found, role::writes}}}, [&](auto... sync) {
    return REAL(clEnqueueSVMMemFill)(queue, to, pattern, size, bytes, sync...);
  });
}

}  // extern "C"
