#include <seam/seam.hpp>

#include <thread>

int main() {
  seam::channel<int, int, seam::host> line{seam::host{}, 8};
  std::thread kernel{[end = line.device_end()]() mutable {
    for (int request = 0; end.receive(request);) end.send(request + 1);
  }};
  line.send(41);
  const int reply = line.receive();
  line.close();
  kernel.join();
  return reply == 42 ? 0 : 1;
}
