#pragma once

#include <cstddef>

#include <seam/channel/channel_end.hpp>
#include <seam/channel/detail/channel_port.hpp>
#include <seam/memory/detail/internals.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/opencl/detail/cl_channel_block.hpp>

#if CL_HPP_TARGET_OPENCL_VERSION >= 200

namespace seam {

/// A channel's device end in OpenCL C 2.0 or 3.0, to be put before the kernel's own source.
///
/// The kernel takes a `global seam_channel*`, and makes a `seam_channel_end` of it with
/// `seam_channel_open`. The other functions named `seam_channel_` do what the members of
/// `channel_end` do, given the message's address and size. A work-group takes a block's place.
///
/// | Function | Arguments after the address of the end |
/// |---|---|
/// | `seam_channel_receive` | the message's address, and its size |
/// | `seam_channel_send`, `seam_channel_send_batched` | the same |
/// | `seam_channel_group_receive` | a `local ulong*` for its own use, a local message, its size |
/// | `seam_channel_group_send` | the same |
///
/// The device needs 64-bit atomics. OpenCL C has no clock, so each channel has a host thread that
/// writes the time for it every 5 ms. The kernel may give up two such steps after `kernel_timeout`.
inline constexpr const char* cl_channel_source = R"(
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable

#if __OPENCL_C_VERSION__ == 200 || defined(__opencl_c_atomic_scope_all_devices)
#define SEAM_SCOPE memory_scope_all_svm_devices
#else
#define SEAM_SCOPE memory_scope_device  // The widest there is on a CPU runtime such as PoCL 3.
#endif

enum { SEAM_ABSENT, SEAM_OPEN, SEAM_CLOSED, SEAM_NO_REQUEST, SEAM_NO_ROOM, SEAM_WRONG_SIZE };
enum { SEAM_MASK = 0xFFFFFF, SEAM_FIRST_COUNT = SEAM_MASK - 99 };

typedef struct {
  atomic_ulong clock_ns;
  ulong timeout_ns, request_bytes, reply_bytes, replies_offset;
  uint depth, slot_count;
} seam_channel;

typedef struct {
  global seam_channel* line;
  global uchar* inbox;
  global uchar* outbox;
  ulong host;  // The host's status word, as last seen.
  uint sent, received, state, has_news;
} seam_channel_end;

seam_channel_end seam_channel_open(global seam_channel* line) {
  global uchar* inbox = (global uchar*)line + 128;
  const seam_channel_end end = {line, inbox, inbox + line->replies_offset,
                                SEAM_FIRST_COUNT | (ulong)SEAM_FIRST_COUNT << 24,
                                SEAM_FIRST_COUNT, SEAM_FIRST_COUNT, SEAM_ABSENT, 0};
  return end;
}

ulong seam_status(private seam_channel_end* end) {
  return end->sent | (ulong)end->received << 24 | (ulong)end->state << 48;
}

// The host reads this word once the kernel has gone, which may be before its next announcement.
void seam_note_progress(private seam_channel_end* end) {
  atomic_store_explicit((global atomic_ulong*)(end->inbox + 136), seam_status(end),
                        memory_order_relaxed, SEAM_SCOPE);
}

void seam_announce(private seam_channel_end* end, uint state) {
  end->state = state;
  end->has_news = 0;
  atomic_store_explicit((global atomic_ulong*)end->outbox, seam_status(end), memory_order_release,
                        SEAM_SCOPE);
}

ulong seam_load(global void* word) {
  return atomic_load_explicit((global atomic_ulong*)word, memory_order_acquire, SEAM_SCOPE);
}

bool seam_is_ready(private seam_channel_end* end, bool sending) {
  return sending ? ((end->sent - (uint)(end->host >> 24)) & SEAM_MASK) < end->line->depth
                 : (end->host & SEAM_MASK) != end->received;
}

// Waits for a request or for room, and returns the slot's offset in its inbox, or 0.
ulong seam_take_slot(private seam_channel_end* end, bool sending, size_t bytes) {
  if (end->state == SEAM_ABSENT &&
      atomic_exchange_explicit((global atomic_uint*)(end->inbox + 128), 1, memory_order_relaxed,
                               memory_scope_device) == 0) {
    seam_announce(end, SEAM_OPEN);
  }
  if (end->state != SEAM_OPEN) return 0;
  if (bytes != (sending ? end->line->reply_bytes : end->line->request_bytes)) {
    seam_announce(end, SEAM_WRONG_SIZE);
    return 0;
  }
  if (end->has_news && !seam_is_ready(end, sending)) seam_announce(end, SEAM_OPEN);
  const ulong stale = seam_load(end->line);
  for (ulong start = stale; !seam_is_ready(end, sending);) {
    const ulong now = seam_load(end->line);
    if (start == stale) start = now;  // The wait counts from the clock's next tick.
    const bool late = now - start > end->line->timeout_ns;
    end->host = seam_load(end->inbox);
    const bool closed = end->host >> 48 == SEAM_CLOSED;
    if ((late || closed) && !seam_is_ready(end, sending)) {
      if (sending || !closed) seam_announce(end, sending ? SEAM_NO_ROOM : SEAM_NO_REQUEST);
      return 0;
    }
  }
  private uint* count = sending ? &end->sent : &end->received;
  const ulong index = *count & (end->line->slot_count - 1);
  *count = (*count + 1) & SEAM_MASK;
  end->has_news = 1;
  return 256 + index * ((bytes + 63) / 64 * 64);
}

bool seam_channel_receive(private seam_channel_end* end, private void* request, size_t bytes) {
  const ulong slot = seam_take_slot(end, false, bytes);
  if (slot == 0) return false;
  for (size_t i = 0; i < bytes; ++i) ((private uchar*)request)[i] = end->inbox[slot + i];
  seam_note_progress(end);
  return true;
}

bool seam_channel_send_batched(private seam_channel_end* end, private const void* reply,
                               size_t bytes) {
  const ulong slot = seam_take_slot(end, true, bytes);
  if (slot == 0) return false;
  for (size_t i = 0; i < bytes; ++i) end->outbox[slot + i] = ((private const uchar*)reply)[i];
  seam_note_progress(end);
  return true;
}

bool seam_channel_send(private seam_channel_end* end, private const void* reply, size_t bytes) {
  if (!seam_channel_send_batched(end, reply, bytes)) return false;
  seam_announce(end, SEAM_OPEN);
  return true;
}

size_t seam_rank(void) {
  return get_local_id(0) +
         get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
}

size_t seam_group_size(void) { return get_local_size(0) * get_local_size(1) * get_local_size(2); }

// `shared` is a word of local memory, by which the first work-item tells the others the slot.
ulong seam_group_take_slot(private seam_channel_end* end, local ulong* shared, bool sending,
                           size_t bytes) {
  if (seam_rank() == 0) *shared = seam_take_slot(end, sending, bytes);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  return *shared;
}

bool seam_channel_group_receive(private seam_channel_end* end, local ulong* shared,
                                local void* request, size_t bytes) {
  const ulong slot = seam_group_take_slot(end, shared, false, bytes);
  for (size_t i = seam_rank(); slot != 0 && i < bytes; i += seam_group_size()) {
    ((local uchar*)request)[i] = end->inbox[slot + i];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (slot != 0 && seam_rank() == 0) seam_note_progress(end);
  return slot != 0;
}

bool seam_channel_group_send(private seam_channel_end* end, local ulong* shared,
                             local const void* reply, size_t bytes) {
  const ulong slot = seam_group_take_slot(end, shared, true, bytes);
  for (size_t i = seam_rank(); slot != 0 && i < bytes; i += seam_group_size()) {
    end->outbox[slot + i] = ((local const uchar*)reply)[i];
  }
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  if (slot != 0 && seam_rank() == 0) {
    seam_note_progress(end);
    seam_announce(end, SEAM_OPEN);
  }
  return slot != 0;
}
)";

// The numbers that the source above spells out.
static_assert(sizeof(detail::cl_channel_header) == 128 && detail::inbox_owner_offset == 128 &&
              detail::inbox_progress_offset == 136 && detail::inbox_header_bytes == 256 &&
              detail::slot_alignment == 64 && detail::count_bits == 24 &&
              detail::first_count == 0xFFFFFF - 99 &&
              static_cast<int>(detail::port_state::wrong_size) == 5);

/// Sets a `global seam_channel*` argument to the end of a channel on `cl_svm`.
/// @throws error
template <class Request, class Reply>
void set_arg(detail::cl_kernel_ref kernel, cl_uint index, const channel_end<Request, Reply>& end) {
  const std::byte* const header = detail::internals::of(end) - sizeof(detail::cl_channel_header);
  detail::cl_check(clSetKernelArgSVMPointer(kernel.handle, index, header),
                   "clSetKernelArgSVMPointer");
}

}  // namespace seam

#endif
