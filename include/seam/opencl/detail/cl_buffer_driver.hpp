#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include <seam/memory/driver.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/opencl/detail/cl_buffer_factory.hpp>
#include <seam/opencl/detail/cl_driver.hpp>
#include <seam/opencl/detail/cl_flags.hpp>
#include <seam/opencl/detail/cl_sub_buffers.hpp>

namespace seam::detail {

class cl_buffer_driver : public cl_driver {
 public:
  using memory = cl_buffer_memory;

  static constexpr bool splittable = false;

  static constexpr release_rule release = release_rule::immediate;

  cl_buffer_driver(const cl::CommandQueue& on, cl_mem_flags flags, std::span<const std::byte> range)
      : cl_driver{on}, factory_{*this, flags, range} {}

  [[nodiscard]] backend_info describe() const {
    const cl_mem_flags flags = factory_.flags();
    return describe_as("cl_buffer",
                       (flags & CL_MEM_USE_HOST_PTR) != 0     ? "mapped, CL_MEM_USE_HOST_PTR"
                       : (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? "mapped, CL_MEM_ALLOC_HOST_PTR"
                                                              : "mapped, placed by the runtime",
                       "the policy's flags; containers always take CL_MEM_USE_HOST_PTR, which "
                       "alone fixes their address");
  }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    check_size(request.bytes);
    return add_to_register(factory_.allocate(request), request.bytes);
  }

  /// `existing` is a host address, or else a `cl_mem`.
  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    if (request.home == side::device)
      return add_to_register(factory_.adopt(static_cast<cl_mem>(existing)), request.bytes);
    check_size(request.bytes);
    return add_to_register(factory_.share(request, existing), request.bytes);
  }

  void deallocate(memory& freed) noexcept {
    if (freed.users_storage) {
      insist_on([&] { release_storage(freed); });
    }
    sub_buffers_.forget(freed.buffer());
    register_.remove(freed.place);
    const cl::Buffer last_reference{std::move(freed.buffer)};
    factory_.released(freed);
  }

  [[nodiscard]] cl_mem_flags flags() const noexcept { return factory_.flags(); }

  /// With a host range, an allocation takes that range or starts as a copy of it.
  [[nodiscard]] bool caches_slots() const noexcept {
    return (factory_.flags() & cl_takes_pointer) == 0;
  }

  /// Whether `checked` may add bytes of its own to an allocation, and write and read them.
  [[nodiscard]] bool allows_padding() const noexcept {
    return (factory_.flags() & (cl_takes_pointer | cl_host_access)) == 0;
  }

  static const cl::Buffer& device(memory& of) noexcept { return of.buffer; }

  [[nodiscard]] cl_sub_buffers::handle sub_buffer(cl_mem whole, cl_buffer_region part) {
    return sub_buffers_.get(*this, whole, part);
  }

  static void admit(memory& of, side holder, access_mode mode) {
    check_access(of.flags, holder, mode);
  }

  std::byte* to_host(memory& of, handover change) const {
    if (change.cause == handover_cause::lifetime) change.contents = of.initialised;
    void* address = nullptr;
    map(of.last_unmap, change, [&](cl_command_queue on, cl_uint count, const cl_event* events) {
      cl_int code = CL_SUCCESS;
      address = clEnqueueMapBuffer(on, of.buffer(), CL_TRUE, map_flags(change), change.offset,
                                   change.bytes, count, events, nullptr, &code);
      cl_check(code, "clEnqueueMapBuffer");
    });
    return static_cast<std::byte*>(address);
  }

  void to_device(memory& of, const handover& change) const {
    unmap(of.last_unmap, change, of.home,
          [&](cl_command_queue on, cl_uint count, const cl_event* events, cl_event* done) {
            cl_check(clEnqueueUnmapMemObject(on, of.buffer(), change.host, count, events, done),
                     "clEnqueueUnmapMemObject");
          });
  }

  void write(memory& to, std::size_t offset, std::span<const std::byte> from, bool /*idle*/) const {
    admit(to, side::host, access_mode::overwrite);
    exchange(from, to.buffer, offset,
             [&](const std::byte* host, std::size_t at, std::size_t bytes) {
               cl_check(clEnqueueWriteBuffer(queue()(), to.buffer(), CL_TRUE, at, bytes, host, 0,
                                             nullptr, nullptr),
                        "clEnqueueWriteBuffer");
             });
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) const {
    admit(from, side::host, access_mode::read_only);
    if (!idle) order();
    exchange(into, from.buffer, offset, [&](std::byte* host, std::size_t at, std::size_t bytes) {
      cl_check(clEnqueueReadBuffer(queue()(), from.buffer(), CL_TRUE, at, bytes, host, 0, nullptr,
                                   nullptr),
               "clEnqueueReadBuffer");
    });
  }

  void copy(memory& to, std::size_t to_offset, memory& from, std::size_t from_offset,
            std::size_t bytes) const {
    copy_buffer(to.buffer, to_offset, from.buffer, from_offset, bytes);
  }

  [[nodiscard]] cl_copy_end copy_end(memory& of) const noexcept { return {this, of.buffer()}; }

  void fill(memory& to, std::size_t offset, std::size_t bytes,
            std::span<const std::byte> pattern) const {
    if (fills_natively(pattern.size(), offset)) {
      return cl_check(clEnqueueFillBuffer(queue()(), to.buffer(), pattern.data(), pattern.size(),
                                          offset, bytes, 0, nullptr, nullptr),
                      "clEnqueueFillBuffer");
    }
    const cl::Buffer seed = factory_.create(CL_MEM_COPY_HOST_PTR, pattern.size(), pattern.data());
    copy_buffer(to.buffer, offset, seed, 0, pattern.size());
    repeat_in_order(pattern.size(), bytes, [&](std::size_t at, std::size_t count) {
      copy(to, offset + at, to, offset, count);
    });
  }

 private:
  memory add_to_register(memory made, std::size_t bytes) {
    try {
      if (made.place.whole == nullptr) made.place.whole = made.buffer();
      register_.add(made.place, bytes);
    } catch (...) {
      factory_.released(made);
      throw;
    }
    return made;
  }

  void copy_buffer(const cl::Buffer& to, std::size_t to_offset, const cl::Buffer& from,
                   std::size_t from_offset, std::size_t bytes) const {
    cl_copy_run(queue()(), to(), to_offset, from(), from_offset, bytes);
  }

  // Leaves the user's storage up to date, with no command still using it.
  void release_storage(memory& of) const {
    if (of.policy_range && of.home == side::device) {
      finish();
      if ((of.flags & (CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_WRITE_ONLY)) != 0) return;
      handover all{.bytes = cl_memory_property<std::size_t>(of.buffer(), CL_MEM_SIZE),
                   .contents = true,
                   .mode = access_mode::read_only};
      all.host = to_host(of, all);
      to_device(of, all);
    }
    if (of.last_unmap.event() != nullptr) wait(of.last_unmap.event);
  }

  cl_buffer_factory factory_;
  cl_buffer_register register_;
  cl_sub_buffers sub_buffers_;
};

static_assert(driver<cl_buffer_driver>);

}  // namespace seam::detail
