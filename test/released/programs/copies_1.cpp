#include <seam/seam.hpp>

#include <vector>

int main() {
  const std::vector<int> input(1 << 20, 20);
  std::vector<int> output(input.size());
  seam::buffer<int, seam::host> data{input.size(), seam::host{}};

  const auto upload = seam::copy_async(input, data);
  {
    const auto loan = seam::lend(data, seam::read_write);  // It follows the upload.
    for (int& value : loan.view()) value += 22;
  }
  auto download = seam::copy_async(data, output);
  download.wait();
  return output.back() == 42 ? 0 : 1;
}
