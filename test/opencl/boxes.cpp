// Boxes whose two sides lie in one allocation, where the runtime makes its own check for overlap.
#include <algorithm>
#include <random>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/opencl_rig.hpp"
#include "support/testing.hpp"

namespace seam::test::opencl_boxes {

using Catch::Matchers::ContainsSubstring;

/// The index of each element of `shape`, in an array that begins at `start`.
std::vector<std::size_t> places(const box<3>& shape, std::size_t start) {
  std::vector<std::size_t> all;
  for (std::size_t z = shape.origin[0]; z < shape.origin[0] + shape.part[0]; ++z) {
    for (std::size_t y = shape.origin[1]; y < shape.origin[1] + shape.part[1]; ++y) {
      for (std::size_t x = shape.origin[2]; x < shape.origin[2] + shape.part[2]; ++x)
        all.push_back(start + (z * shape.extents[1] + y) * shape.extents[2] + x);
    }
  }
  return all;
}

/// Copies between two arrays of one shape at random places in one buffer.
template <backend B>
void copy_random_boxes(const B& policy) {
  constexpr std::size_t size = 400;
  buffer<int, B> data{size, policy};
  std::mt19937 random{11};
  for (int copied = 0; copied < 400;) {
    box<3> from;
    box<3> to;
    for (std::size_t d = 0; d < 3; ++d) {
      from.part[d] = to.part[d] = 1 + random() % 4;
      from.extents[d] = to.extents[d] = from.part[d] + random() % 3;
      for (box<3>* each : {&from, &to})
        each->origin[d] = random() % (each->extents[d] - each->part[d] + 1);
    }
    const std::size_t volume = from.extents[0] * from.extents[1] * from.extents[2];
    const std::size_t from_start = random() % (size - volume + 1);
    const std::size_t to_start = random() % (size - volume + 1);
    const auto read = places(from, from_start);
    const auto written = places(to, to_start);
    if (std::ranges::find_first_of(read, written) != read.end()) continue;

    std::vector<int> expected = counting(size);
    seam::copy(expected, data);
    seam::copy(data.slice(from_start, volume).slice(from), data.slice(to_start, volume).slice(to));
    for (std::size_t i = 0; i < read.size(); ++i) expected[written[i]] = static_cast<int>(read[i]);
    CAPTURE(copied);
    REQUIRE(bool{contents(data) == expected});
    ++copied;
  }
}

/// Drops the first column of square arrays, into the buffer that the pool hands out next.
template <backend B>
void copy_between_neighbours(const B& policy) {
  const pool<B> pooled{policy};
  for (std::size_t n = 4; n < 40; ++n) {
    const auto from = counting_buffer(n * n, pooled);
    auto to = counting_buffer(n * n, pooled);
    seam::copy(from.slice(box<2>{{n, n}, {0, 1}, {n, n - 1}}),
               to.slice(box<2>{{n, n}, {0, 0}, {n, n - 1}}));
    std::vector<int> expected = counting(n * n, 1);
    for (std::size_t row = 1; row <= n; ++row) --expected[row * n - 1];
    CAPTURE(n);
    REQUIRE(bool{contents(to) == expected});
  }
}

TEST_CASE("boxes of one cl_buffer that share no element are copied", "[cl_buffer]") {
  copy_random_boxes(cl_buffer_rig<>{}.policy);
  copy_between_neighbours(cl_buffer_rig<>{}.policy);
}

TEST_CASE("boxes of one SVM block that share no element are copied", "[cl_svm]") {
  copy_random_boxes(cl_svm_rig<64>{}.policy);
  copy_between_neighbours(cl_svm_rig<4096, fine>{}.policy);
}

TEST_CASE("boxes that overlap in a cl::Buffer that two policies adopted are refused",
          "[cl_buffer]") {
  const opencl_queue on;
  const cl::Buffer memory{on.site.context, CL_MEM_READ_WRITE, 64 * sizeof(int)};
  auto one = adopt<int>(memory, cl_buffer{on.queue});
  auto other = adopt<int>(memory, cl_buffer{on.queue});
  seam::copy(counting(64), one);
  // No row overlaps the row that it is copied to, only the next one's source.
  CHECK_THROWS_WITH(seam::copy(one.slice(box<2>{{8, 8}, {0, 0}, {2, 4}}),
                               other.slice(box<2>{{8, 8}, {1, 0}, {2, 4}})),
                    ContainsSubstring("overlap; go through another buffer"));
  CHECK(contents(one) == counting(64));
}

}  // namespace seam::test::opencl_boxes
