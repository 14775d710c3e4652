#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include <seam/memory/error_handler.hpp>
#include <seam/opencl/detail/cl_api.hpp>
#include <seam/platform/shared_by_key.hpp>
#include <seam/shape/block_copy.hpp>
#include <seam/shape/size.hpp>

namespace seam::detail {

/// A place in a buffer, or in SVM.
struct cl_address {
  cl_mem buffer = nullptr;
  std::byte* pointer = nullptr;  // If there is no buffer.
  std::size_t offset = 0;
};

/// Null unless `buffer` has one of the flags `forbidden`. If it is null, `svm_flags` count instead.
inline const char* cl_keeps_kernels_out(cl_mem buffer, cl_mem_flags svm_flags,
                                        cl_mem_flags forbidden) noexcept {
  cl_mem_flags flags = svm_flags;
  if (buffer != nullptr &&
      clGetMemObjectInfo(buffer, CL_MEM_FLAGS, sizeof flags, &flags, nullptr) != CL_SUCCESS) {
    return "OpenCL did not say whether kernels may use this buffer";
  }
  if ((flags & forbidden) == 0) return nullptr;
  return "CL_MEM_READ_ONLY or CL_MEM_WRITE_ONLY keeps the copy kernel out of this memory";
}

/// `to_table` and `from_table` say where that side's numbers start. A side with a negative one has
/// the blocks 0, 1, 2 and so on. The kernel chooses the width of its words, because only it knows
/// where a buffer over the user's memory starts.
inline constexpr const char* cl_block_kernel_source = R"(
#define COPY_WORDS(Word) { \
  const uint block_words = block_bytes / sizeof(Word); \
  for (uint word = get_global_id(0); word < count * block_words; word += get_global_size(0)) { \
    const uint block = word / block_words; \
    const uint within = word - block * block_words; \
    const ulong target = to_table < 0 ? block : numbers[to_table + block]; \
    const ulong source = from_table < 0 ? block : numbers[from_table + block]; \
    ((__global Word*)(to + target * block_bytes))[within] = \
        ((__global const Word*)(from + source * block_bytes))[within]; \
  } \
}

__kernel void seam_copy_blocks(__global uchar* to, ulong to_offset, int to_table,
                               __global const uchar* from, ulong from_offset, int from_table,
                               __global const ulong* numbers, uint block_bytes, uint count) {
  to += to_offset;
  from += from_offset;
  const size_t bits = (size_t)to | (size_t)from | block_bytes;
  if (bits % 16 == 0) COPY_WORDS(uint4)
  else if (bits % 4 == 0) COPY_WORDS(uint)
  else COPY_WORDS(uchar)
}
)";

/// The kernel that copies scattered blocks, which is compiled when it is first needed.
class cl_block_kernel {
 public:
  /// The one that all engines and policies of a device share. They keep the context alive.
  [[nodiscard]] static std::shared_ptr<cl_block_kernel> of(cl_context context,
                                                           cl_device_id device) {
    using key = std::pair<cl_context, cl_device_id>;
    return shared_by_key<cl_block_kernel, key>::get({context, device}, context, device);
  }

  cl_block_kernel(cl_context context, cl_device_id device) noexcept
      : context_{context}, device_{device} {}

  /// Why `load` has failed, or null.
  [[nodiscard]] const char* obstacle() const noexcept {
    return failed_ ? "the copy kernel could not be built; check that the device has a compiler"
                   : nullptr;
  }

  /// Returns whether the kernel is built now. A failure is not tried again.
  bool load() noexcept {
    if (built_) return true;
    const std::lock_guard lock{mutex_};
    if (!built_ && !failed_) (failure_of([this] { build(); }) ? failed_ : built_) = true;
    return built_;
  }

  /// Enqueues the copy, and returns the event of its last command. Needs `load`. NVIDIA's runtime
  /// may wait for the queue here, as each launch makes a buffer for its numbers.
  cl::Event enqueue(cl_command_queue queue, const cl_address& to, const cl_address& from,
                    const block_copy& blocks) const {
    const std::size_t most = std::min(most_blocks, most_bytes / blocks.block_bytes);
    cl::Event last;
    for (std::size_t first = 0; first < blocks.count; first += most) {
      const block_copy part = blocks.part(first, std::min(blocks.count - first, most));
      cl::Event done = launch(queue, to, from, part, make_table(part)());
      std::swap(last(), done());
    }
    return last;
  }

  /// One launch. `table` holds the target's numbers, and then the source's. The runtime keeps it
  /// and the kernel until the launch is over.
  cl::Event launch(cl_command_queue queue, const cl_address& to, const cl_address& from,
                   const block_copy& part, cl_mem table) const {
    const cl::Kernel kernel = make_kernel();
    set_side(kernel, 0, to, part.to, 0);
    set_side(kernel, 3, from, part.from, part.to.numbers.size());
    set(kernel, 6, table);
    set(kernel, 7, static_cast<cl_uint>(part.block_bytes));
    set(kernel, 8, static_cast<cl_uint>(part.count));
    // The size of a group never changes, because PoCL compiles the kernel anew for each.
    const std::size_t words =
        part.count * part.block_bytes / alignment_within(part.block_bytes | 16);
    const std::size_t items = std::min(round_up(words, group_size_), most_groups * group_size_);
    cl::Event done;
    cl_check(clEnqueueNDRangeKernel(queue, kernel(), 1, nullptr, &items, &group_size_, 0, nullptr,
                                    &done()),
             "clEnqueueNDRangeKernel");
    return done;
  }

 private:
  // The limits of one launch. The kernel counts its words in 32 bits.
  static constexpr std::size_t most_blocks = std::size_t{1} << 20U;
  static constexpr std::size_t most_bytes = std::size_t{1} << 30U;
  static constexpr std::size_t most_groups = 1024;
  static constexpr std::size_t wanted_group_size = 256;

  void build() {
    cl_int code = CL_SUCCESS;
    const char* source = cl_block_kernel_source;
    program_() = clCreateProgramWithSource(context_, 1, &source, nullptr, &code);
    cl_check(code, "clCreateProgramWithSource");
    cl_check(clBuildProgram(program_(), 1, &device_, "", nullptr, nullptr), "clBuildProgram");
    cl_check(clGetKernelWorkGroupInfo(make_kernel()(), device_, CL_KERNEL_WORK_GROUP_SIZE,
                                      sizeof group_size_, &group_size_, nullptr),
             "clGetKernelWorkGroupInfo");
    group_size_ = std::min(group_size_, wanted_group_size);
  }

  /// Each launch has an object of its own. Threads cannot share one, and NVIDIA's runtime refuses
  /// one that ever had an SVM argument which has been freed since.
  [[nodiscard]] cl::Kernel make_kernel() const {
    cl_int code = CL_SUCCESS;
    cl::Kernel made{clCreateKernel(program_(), "seam_copy_blocks", &code)};
    cl_check(code, "clCreateKernel");
    return made;
  }

  [[nodiscard]] cl::Buffer make_table(const block_copy& part) const {
    std::vector<cl_ulong> numbers;
    numbers.reserve(part.to.numbers.size() + part.from.numbers.size() + 1);
    for (const block_place& side : {part.to, part.from}) {
      numbers.insert(numbers.end(), side.numbers.begin(), side.numbers.end());
    }
    if (numbers.empty()) numbers.push_back(0);  // No buffer is empty.
    cl_int code = CL_SUCCESS;
    cl::Buffer made{clCreateBuffer(context_, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                   numbers.size() * sizeof(cl_ulong), numbers.data(), &code)};
    cl_check(code, "clCreateBuffer");
    return made;
  }

  template <class T>
  static void set(const cl::Kernel& kernel, cl_uint index, T value) {
    cl_check(clSetKernelArg(kernel(), index, sizeof(T), &value), "clSetKernelArg");
  }

  /// Sets the three arguments from `index` on.
  static void set_side(const cl::Kernel& kernel, cl_uint index, const cl_address& memory,
                       const block_place& side, std::size_t table) {
    if (memory.buffer != nullptr) set(kernel, index, memory.buffer);
#if CL_HPP_TARGET_OPENCL_VERSION >= 200
    if (memory.buffer == nullptr) {
      cl_check(clSetKernelArgSVMPointer(kernel(), index, memory.pointer),
               "clSetKernelArgSVMPointer");
    }
#endif
    set<cl_ulong>(kernel, index + 1, memory.offset + side.offset);
    set<cl_int>(kernel, index + 2, side.numbers.empty() ? -1 : static_cast<cl_int>(table));
  }

  cl_context context_;
  cl_device_id device_;
  std::mutex mutex_;  // Lets one thread build.
  cl::Program program_;
  std::size_t group_size_ = 0;
  std::atomic<bool> built_{false};
  std::atomic<bool> failed_{false};
};

}  // namespace seam::detail
