#include "custom_policy/worker_policy.hpp"

#include <cstdio>
#include <numeric>

int main() {
  const worker_policy policy{std::in_place};
  seam::vector<int, worker_policy> squares(100, policy);
  std::iota(squares.begin(), squares.end(), 1);
  {
    const auto device = seam::lend(squares, seam::read_write);
    policy.queue().enqueue([view = device.view()] {
      for (int& value : view) value *= value;
    });
  }
  const int sum = std::accumulate(squares.begin(), squares.end(), 0);
  std::printf("the first 100 squares add up to %d\n", sum);
  return sum == 100 * 101 * 201 / 6 ? 0 : 1;
}
