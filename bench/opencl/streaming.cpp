// 1 GiB of pageable memory in, through a kernel and out again, on a GPU.
#include <cstddef>

#include <seam/opencl.hpp>

#include "opencl/gpu_queue.hpp"
#include "support/rows.hpp"
#include "support/streaming.hpp"

namespace streaming {

using namespace seam::bench;
using namespace seam::bench::on_gpu;

/// Each row has its own: NVIDIA's runtime refuses a kernel that has ever had freed SVM.
class adder {
 public:
  adder(const cl::CommandQueue& queue, const cl::Program& program)
      : queue_{queue}, kernel_{program, "add"} {}

  template <class In, class Out>
  void operator()(const In& in, const Out& out, word addend) const {
    set(0, in);
    set(1, out);
    check(kernel_.setArg(2, addend));
    check(queue_.enqueueNDRangeKernel(kernel_, cl::NullRange, cl::NDRange{tile_words / 4}));
  }

 private:
  void set(cl_uint index, const cl::Buffer& raw) const { check(kernel_.setArg(index, raw)); }
  void set(cl_uint index, const auto& loan) const { seam::set_arg(kernel_, index, loan); }

  cl::CommandQueue queue_;
  mutable cl::Kernel kernel_;
};

const rows added{[] {
  const cl::CommandQueue queue = gpu_queue();
  const auto context = queue.getInfo<CL_QUEUE_CONTEXT>();
  const cl::Program program{context, R"(
    kernel void add(global const uint4* in, global uint4* out, uint addend) {
      out[get_global_id(0)] = in[get_global_id(0)] + addend;
    })",
                            true};

  const cl::Buffer in{context, CL_MEM_READ_ONLY, tile_bytes};
  const cl::Buffer out{context, CL_MEM_WRITE_ONLY, tile_bytes};
  const auto copy_loop = [=, launch = adder{queue, program}](const stream_data& data, word addend) {
    for (std::size_t at = 0; at < stream_words; at += tile_words) {
      check(queue.enqueueWriteBuffer(in, CL_TRUE, 0, tile_bytes, &data.in[at]));
      launch(in, out, addend);
      check(queue.enqueueReadBuffer(out, CL_TRUE, 0, tile_bytes, &data.out[at]));
    }
  };
  add_stream("stream_pageable/baseline", pageable_data, [=] { return stream_pass{copy_loop}; });

  const seam::cl_buffer buffers{queue};
  benchmark::AddCustomContext("streaming device", buffers.info().device);
  add_pipeline("stream_pageable/seam_cl_buffer", pageable_data, buffers, adder{queue, program});
  add_pipeline("stream_pageable/seam_cl_svm", pageable_data, seam::cl_svm<>{queue},
               adder{queue, program});
  // SVM is slow to allocate, and a pool keeps the slots from one call to the next.
  add_pipeline("stream_pageable/seam_pooled_cl_svm", pageable_data,
               seam::pool<seam::cl_svm<>>{seam::cl_svm<>{queue}}, adder{queue, program});
}};

}  // namespace streaming
