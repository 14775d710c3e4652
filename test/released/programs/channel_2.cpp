// needs: nvcc
#include <seam/cuda.hpp>

struct frame {
  float samples[1024];
};

__global__ void amplify(seam::channel_end<frame, frame> end) {
  __shared__ frame each;
  while (end.block_receive(each)) {
    for (unsigned i = threadIdx.x; i < 1024; i += blockDim.x) each.samples[i] *= 2;
    end.block_send(each);
  }
}

int main() {
  const auto gpu = seam::cuda_pinned::on_device(0);
  seam::channel<frame, frame, seam::cuda_pinned> line{gpu, 2};
  amplify<<<1, 256, 0, gpu.queue()>>>(line.device_end());
  line.send(frame{{21}});
  return line.receive().samples[0] == 42 ? 0 : 1;
}
