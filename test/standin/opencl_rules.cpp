#include <algorithm>
#include <utility>

#include "opencl_layer.hpp"

namespace standin::opencl {
namespace {

constinit thread_local const char* current_call = "OpenCL";

}  // namespace

std::recursive_mutex& layer_mutex() {
  static auto* const mutex = new std::recursive_mutex;
  return *mutex;
}

entry::entry(const char* name, bool can_fail)
    : lock_{layer_mutex()},
      outer_{std::exchange(current_call, name)},
      injected_{count_call(name, can_fail)} {}

entry::~entry() { current_call = outer_; }

cl_int entry::unlocked(const std::function<cl_int()>& wait) {
  lock_.unlock();
  const cl_int code = wait();
  lock_.lock();
  settle();
  return code;
}

cl_int misuse(const std::string& rule, cl_int code) {
  violation(current_call + (": " + rule));
  return code;
}

cl_int allocation::admit(const mapping& wanted, std::size_t size) {
  if (device_lost()) return CL_OUT_OF_RESOURCES;
  if (wanted.bytes == 0) return misuse("size 0");
  if (wanted.offset > size || wanted.bytes > size - wanted.offset) return misuse("out of bounds");
  if ((wanted.flags & CL_MAP_WRITE_INVALIDATE_REGION) != 0 &&
      wanted.flags != CL_MAP_WRITE_INVALIDATE_REGION) {
    return misuse("WRITE_INVALIDATE_REGION combines with nothing");
  }
  const bool clashes = std::any_of(mappings.begin(), mappings.end(), [&](const mapping& other) {
    return (other.writes() || wanted.writes()) && other.offset < wanted.offset + wanted.bytes &&
           wanted.offset < other.offset + other.bytes;
  });
  return clashes ? misuse("it overlaps a mapping, and one of them writes", CL_INVALID_OPERATION)
                 : CL_SUCCESS;
}

void allocation::add(const mapping& made) {
  mappings.push_back(made);
  count_handle("cl_mapping", 1);
}

void allocation::remove(const mapping& ended) {
  mappings.erase(mappings.begin() + (&ended - mappings.data()));
  count_handle("cl_mapping", -1);
}

void allocation::drop_mappings() {
  if (!mappings.empty() && !unmap_failed && !device_lost()) misuse("the memory is still mapped");
  while (!mappings.empty()) remove(mappings.back());
}

}  // namespace standin::opencl
