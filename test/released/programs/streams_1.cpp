#include <seam/seam.hpp>

#include <cstdio>
#include <vector>

int main() {
  const seam::buffer weights{seam::from_range, std::vector<float>(1000, 0.5F), seam::host{}};
  const auto saved = seam::file_array<float>::create("weights.bin", weights.size(), {.offset = 128});
  seam::copy(weights, saved);
  saved.close();

  const seam::file_array<const float> file{"weights.bin", 128, 1000};
  std::remove("weights.bin");
  seam::buffer<float, seam::host> loaded{file.size(), seam::host{}};
  seam::copy(file, loaded);
  return loaded.map(seam::read_only).back() == 0.5F ? 0 : 1;
}
