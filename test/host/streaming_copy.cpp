#include <seam/host/streaming_copy.hpp>

#include <algorithm>
#include <array>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

namespace streaming_copy_test {

using seam::detail::stream_isa;
using block = std::array<std::byte, 512>;

block ramp() {
  block bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251 + 1);
  return bytes;
}

TEST_CASE("streaming copies move exactly the range, at any alignment", "[host][streaming]") {
  const auto isa =
      GENERATE(stream_isa::portable, stream_isa::sse41, stream_isa::avx2, stream_isa::avx512);
  if (isa > seam::detail::best_stream_isa()) SKIP("this CPU lacks the instruction set");
  const auto copy =
      GENERATE(&seam::detail::stream_store_unfenced, &seam::detail::stream_load_unfenced);

  alignas(64) const block source = ramp();
  int wrong = 0;
  for (const std::size_t from : {0U, 1U, 16U, 63U}) {
    for (const std::size_t to : {0U, 3U, 32U, 63U}) {
      for (std::size_t bytes = 0; bytes <= 321; ++bytes) {
        alignas(64) block actual{};
        block expected{};
        std::copy_n(source.data() + from, bytes, expected.data() + to);
        copy(actual.data() + to, source.data() + from, bytes, isa);
        seam::store_fence();
        wrong += actual != expected;
      }
    }
  }
  CHECK(wrong == 0);
}

TEST_CASE("stream_store and stream_load make a round trip", "[host][streaming]") {
  const block source = ramp();
  block middle{};
  block back{};
  seam::stream_store(middle.data(), source.data(), source.size());
  seam::stream_load(back.data(), middle.data(), middle.size());
  seam::stream_store(nullptr, nullptr, 0);
  seam::stream_load(nullptr, nullptr, 0);
  CHECK(back == source);
}

}  // namespace streaming_copy_test
