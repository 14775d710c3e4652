// needs: nvcc vulkan
#include <seam/cuda.hpp>

__global__ void serve(seam::channel_end<int, float> end) {
  int request;
  while (end.receive(request)) end.send(request / 2.0F);
}

int main() {
  const auto gpu = seam::cuda_gdr::on_device(0);
  seam::channel<int, float, seam::cuda_gdr> line{gpu, 8};  // Each queue holds 8 messages.
  serve<<<1, 1, 0, gpu.queue()>>>(line.device_end());
  line.send(5);
  return line.receive() == 2.5F ? 0 : 1;
}  // The destructor ends the kernel's loop, and waits for it.
