#include "kernels.hpp"

namespace seam::test::channels {
namespace {

#if defined(__HIP__)
using stream_type = hipStream_t;
#else
using stream_type = cudaStream_t;
#endif

__global__ void serve_alone(channel_end<small, small> end, plan what) { serve(end, what); }

__global__ void echo_together(channel_end<large, large> end) {
  __shared__ large each;
  while (end.block_receive(each)) {
    for (unsigned i = threadIdx.y * blockDim.x + threadIdx.x; i < sizeof each;
         i += blockDim.x * blockDim.y) {
      ++each.bytes[i];
    }
    end.block_send(each);
  }
}

__global__ void fault(channel_end<small, small> end, small* nowhere) {
  if (end.receive(*nowhere)) end.send(*nowhere);
}

template <int>
__global__ void idle() {}

}  // namespace

void launch_on_gpu(void* stream, const channel_end<small, small>& end, plan what) {
  const bool crowd = what == plan::crowd_echoes;
  serve_alone<<<crowd ? 3 : 1, crowd ? 256 : 1, 0, static_cast<stream_type>(stream)>>>(end, what);
}

void launch_on_gpu(void* stream, const channel_end<large, large>& end, plan /*what*/) {
  echo_together<<<2, dim3{32, 3}, 0, static_cast<stream_type>(stream)>>>(end);
}

void launch_faulty(void* stream, const channel_end<small, small>& end) {
  fault<<<1, 1, 0, static_cast<stream_type>(stream)>>>(end, nullptr);
}

void launch_idle(void* stream, bool second) {
  (second ? idle<1> : idle<0>)<<<1, 1, 0, static_cast<stream_type>(stream)>>>();
}

}  // namespace seam::test::channels
