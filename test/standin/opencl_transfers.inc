// The commands that move a buffer's bytes. They only need checking and a gate.

namespace {

template <class F>
cl_int transfer(const char* name, cl_mem handle, role how, std::size_t bytes, cl_bool blocking,
                request wanted, F submit) {
  entry call{name};
  const cl_int code = check_transfer(handle, how, bytes);
  wanted.touches = {{find_buffer(handle), how}};
  wanted.blocking = blocking != CL_FALSE;
  return code != CL_SUCCESS ? code : call.enqueue(wanted, submit);
}

template <class F>
cl_int copy(const char* name, cl_mem from, cl_mem to, std::size_t bytes, request wanted, F submit) {
  entry call{name};
  if (bytes == 0) return misuse("size 0, or a zero extent");
  wanted.touches = {{find_buffer(from), role::reads}, {find_buffer(to), role::writes}};
  return call.enqueue(wanted, submit);
}

/// NVIDIA's runtime wants all of the row, or of the plane, in which a rectangle ends.
bool ends_whole(cl_mem handle, const size_t* origin, const size_t* region, size_t row,
                size_t slice) {
  std::size_t bytes = 0;
  REAL(clGetMemObjectInfo)(handle, CL_MEM_SIZE, sizeof bytes, &bytes, nullptr);
  return (slice != 0 ? (origin[2] + region[2]) * slice : (origin[1] + region[1]) * row) <= bytes;
}

}  // namespace

extern "C" {

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem from, cl_bool blocking, size_t offset,
                           size_t bytes, void* to, cl_uint count, const cl_event* list,
                           cl_event* event) {
  return transfer(
      __func__, from, role::reads, bytes, blocking, {queue, count, list, event}, [&](auto... sync) {
        return REAL(clEnqueueReadBuffer)(queue, from, CL_FALSE, offset, bytes, to, sync...);
      });
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem to, cl_bool blocking, size_t offset,
                            size_t bytes, const void* from, cl_uint count, const cl_event* list,
                            cl_event* event) {
  return transfer(
      __func__, to, role::writes, bytes, blocking, {queue, count, list, event}, [&](auto... sync) {
        return REAL(clEnqueueWriteBuffer)(queue, to, CL_FALSE, offset, bytes, from, sync...);
      });
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem from, cl_bool blocking,
                               const size_t* origin, const size_t* to_origin, const size_t* region,
                               size_t row, size_t slice, size_t to_row, size_t to_slice, void* to,
                               cl_uint count, const cl_event* list, cl_event* event) {
  return transfer(__func__, from, role::reads, volume(region), blocking,
                  {queue, count, list, event}, [&](auto... sync) {
                    return REAL(clEnqueueReadBufferRect)(queue, from, CL_FALSE, origin, to_origin,
                                                         region, row, slice, to_row, to_slice, to,
                                                         sync...);
                  });
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem to, cl_bool blocking,
                                const size_t* origin, const size_t* from_origin,
                                const size_t* region, size_t row, size_t slice, size_t from_row,
                                size_t from_slice, const void* from, cl_uint count,
                                const cl_event* list, cl_event* event) {
  return transfer(__func__, to, role::writes, volume(region), blocking, {queue, count, list, event},
                  [&](auto... sync) {
                    return REAL(clEnqueueWriteBufferRect)(queue, to, CL_FALSE, origin, from_origin,
                                                          region, row, slice, from_row, from_slice,
                                                          from, sync...);
                  });
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, cl_uint count, const cl_event* list,
                           cl_event* event) {
  return copy(__func__, from, to, bytes, {queue, count, list, event}, [&](auto... sync) {
    return REAL(clEnqueueCopyBuffer)(queue, from, to, from_offset, to_offset, bytes, sync...);
  });
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t* from_origin, const size_t* to_origin,
                               const size_t* region, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, cl_uint count, const cl_event* list,
                               cl_event* event) {
  if (!ends_whole(from, from_origin, region, from_row, from_slice) ||
      !ends_whole(to, to_origin, region, to_row, to_slice)) {
    return CL_INVALID_VALUE;
  }
  return copy(__func__, from, to, volume(region), {queue, count, list, event}, [&](auto... sync) {
    return REAL(clEnqueueCopyBufferRect)(queue, from, to, from_origin, to_origin, region, from_row,
                                         from_slice, to_row, to_slice, sync...);
  });
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem to, const void* pattern, size_t size,
                           size_t offset, size_t bytes, cl_uint count, const cl_event* list,
                           cl_event* event) {
  entry call{__func__};
  if (const cl_int code = check_pattern(size, offset, bytes)) return code;
  if (const buffer* view = lookup(to); view != nullptr && view->memory->svm != nullptr) {
    if (offset + bytes > view->bytes) return misuse("the range runs past its buffer");
    std::byte* const start = view->memory->svm + view->origin + offset;
    return call.enqueue(
        {queue, count, list, event, {{find_svm(start), role::writes}}}, [&](auto... sync) {
          return REAL(clEnqueueSVMMemFill)(queue, start, pattern, size, bytes, sync...);
        });
  }
  return call.enqueue(
      {queue, count, list, event, {{find_buffer(to), role::writes}}}, [&](auto... sync) {
        return REAL(clEnqueueFillBuffer)(queue, to, pattern, size, offset, bytes, sync...);
      });
}

cl_int clEnqueueMigrateMemObjects(cl_command_queue queue, cl_uint objects, const cl_mem* handles,
                                  cl_mem_migration_flags flags, cl_uint count, const cl_event* list,
                                  cl_event* event) {
  return entry{__func__}.enqueue({queue, count, list, event}, [&](auto... sync) {
    return REAL(clEnqueueMigrateMemObjects)(queue, objects, handles, flags, sync...);
  });
}

}  // extern "C"
