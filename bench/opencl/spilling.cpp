// A cyclic read-only pass over 8 GiB in buffers of 1 to 256 MiB, on a GPU with room for half.
#include <array>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include <seam/opencl.hpp>

#include "opencl/gpu_queue.hpp"
#include "support/model.hpp"
#include "support/rows.hpp"

namespace seam::bench::spills {

using on_gpu::check;

constexpr const char* source = R"(
  uint noise(ulong index) { return (uint)((index * 0x9E3779B97F4A7C15UL) >> 29); }

  kernel void visit(global uint4* data, ulong first, uint addend, uint fills, global uint* tally) {
    const size_t i = get_global_id(0);
    if (i == 0) atomic_inc(&tally[0]);
    const ulong at = first + 4 * i;
    const uint4 right = (uint4)(noise(at), noise(at + 1), noise(at + 2), noise(at + 3)) + addend;
    if (fills) data[i] = right;
    else if (any(data[i] != right)) tally[1] = 1;
  })";

/// It fills and reads, which is all that these rows do.
class kernels_on {
 public:
  explicit kernels_on(const cl::CommandQueue& queue)
      : queue_{queue},
        tally_{queue.getInfo<CL_QUEUE_CONTEXT>(), CL_MEM_READ_WRITE, sizeof(counts)},
        kernel_{cl::Program{queue.getInfo<CL_QUEUE_CONTEXT>(), source, true}, "visit"} {
    clear();
  }

  template <class Data>
  void launch(const Data& data, model_part part, word addend, action what,
              const cl::CommandQueue& on) {
    set_data(data);
    check(kernel_.setArg(1, cl_ulong{part.first}));
    check(kernel_.setArg(2, addend));
    check(kernel_.setArg(3, what == action::fill ? 1U : 0U));
    check(kernel_.setArg(4, tally_));
    check(on.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange{part.words / 4}));
    ++launches_;
  }

  [[nodiscard]] bool all_right() {
    counts tally{};
    check(queue_.enqueueReadBuffer(tally_, CL_TRUE, 0, sizeof tally, tally.data()));
    clear();
    return tally[0] == std::exchange(launches_, 0) && tally[0] != 0 && tally[1] == 0;
  }

 private:
  using counts = std::array<word, 2>;  // The launches that ran, and whether any found a wrong word.

  void set_data(const cl::Buffer& raw) { check(kernel_.setArg(0, raw)); }
  void set_data(const auto& loan) { set_arg(kernel_, 0, loan); }

  void clear() {
    const counts zeros{};
    check(queue_.enqueueWriteBuffer(tally_, CL_TRUE, 0, sizeof zeros, zeros.data()));
    check(queue_.finish());
  }

  cl::CommandQueue queue_;
  cl::Buffer tally_;
  cl::Kernel kernel_;
  word launches_ = 0;
};

/// One queue uploads into two slots in turn, and another computes. The parts lie in mapped
/// `CL_MEM_ALLOC_HOST_PTR` buffers, which is how OpenCL gives pinned memory.
class double_buffered {
 public:
  explicit double_buffered(const cl::CommandQueue& queue)
      : kernels{queue},
        compute_{queue},
        upload_{queue.getInfo<CL_QUEUE_CONTEXT>(), queue.getInfo<CL_QUEUE_DEVICE>()} {
    const auto context = queue.getInfo<CL_QUEUE_CONTEXT>();
    for (cl::Buffer& slot : slots_) slot = {context, CL_MEM_READ_WRITE, largest_part_bytes};
    for (const model_part& part : parts_) {
      const cl::Buffer pinned{context, CL_MEM_ALLOC_HOST_PTR, part.bytes()};
      cl_int status = CL_SUCCESS;
      auto* const words = static_cast<word*>(
          upload_.enqueueMapBuffer(pinned, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, part.bytes(),
                                   nullptr, nullptr, &status));
      check(status);
      host_.emplace_back(words, [on = upload_, pinned](word* mapped) {
        clEnqueueUnmapMemObject(on(), pinned(), mapped, 0, nullptr, nullptr);
        clFinish(on());
      });
      all_of_indices(part.words,
                     [=](std::size_t i) { return words[i] = noise(part.first + i), true; });
    }
  }

  void pass(action what) {
    std::array<std::vector<cl::Event>, 2> computed;
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      std::vector<cl::Event> arrived(1);
      check(upload_.enqueueWriteBuffer(slots_[i % 2], CL_FALSE, 0, parts_[i].bytes(),
                                       host_[i].get(), &computed[i % 2], arrived.data()));
      check(upload_.flush());
      check(compute_.enqueueBarrierWithWaitList(&arrived));
      kernels.launch(slots_[i % 2], parts_[i], 0, what, compute_);
      computed[i % 2] = {cl::Event{}};
      check(compute_.enqueueMarkerWithWaitList(nullptr, computed[i % 2].data()));
      check(compute_.flush());
    }
    check(compute_.finish());
  }

  kernels_on kernels;

 private:
  cl::CommandQueue compute_;
  cl::CommandQueue upload_;
  std::vector<model_part> parts_ = mixed_parts();
  std::array<cl::Buffer, 2> slots_;
  std::vector<std::shared_ptr<word>> host_;
};

const rows added{[] {
  const cl::CommandQueue queue = on_gpu::gpu_queue();
  add_passes("spill_light/baseline_double_buffered", 0,
             [=] { return passes_over(std::make_shared<double_buffered>(queue), action::read); });
  add_passes("spill_light/seam_cl_buffer", 0, [=] {
    const spilling memory{cl_buffer{queue}, {.budget = model_bytes / 2}};
    using data = model<spilling<cl_buffer>, kernels_on>;
    return settled_passes(std::make_shared<data>(memory, kernels_on{queue}), action::read);
  });
}};

}  // namespace seam::bench::spills
