#include <seam/platform/streaming_copy.hpp>

#include <algorithm>
#include <array>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>

namespace streaming_copy_test {

using seam::detail::copy_isa;
using block = std::array<std::byte, 512>;

#if defined(__aarch64__)
constexpr std::array instruction_sets{copy_isa::portable, copy_isa::neon};
#else
constexpr std::array instruction_sets{copy_isa::portable, copy_isa::sse41, copy_isa::avx2,
                                      copy_isa::avx512};
#endif

block ramp() {
  block bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i % 251 + 1);
  return bytes;
}

TEST_CASE("streaming copies move exactly the range, at any alignment", "[host][streaming]") {
  const auto isa = GENERATE(from_range(instruction_sets));
  if (isa > seam::detail::best_copy_isa()) SKIP("this CPU lacks the instruction set");
  const auto copy =
      GENERATE(&seam::detail::streaming_store_unfenced, &seam::detail::streaming_load_unfenced);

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

TEST_CASE("the bulk copy moves exactly the range, across many pages", "[host][streaming]") {
  const auto isa = GENERATE(from_range(instruction_sets));
  if (isa > seam::detail::best_copy_isa()) SKIP("this CPU lacks the instruction set");
  std::vector<std::byte> source(70000);
  for (std::size_t i = 0; i < source.size(); ++i) source[i] = static_cast<std::byte>(i % 251 + 1);

  for (const std::size_t to : {0U, 3U, 48U}) {
    for (const std::size_t bytes : {0U, 5U, 16383U, 16384U, 16447U, 32768U, 69001U}) {
      std::vector<std::byte> actual(source.size());
      std::vector<std::byte> expected(source.size());
      std::copy_n(&source[7], bytes, &expected[to]);
      seam::detail::bulk_store_unfenced(&actual[to], &source[7], bytes, isa);
      seam::store_fence();
      CHECK((actual == expected));
    }
  }
}

TEST_CASE("streaming_store and streaming_load make a round trip", "[host][streaming]") {
  const block source = ramp();
  block middle{};
  block back{};
  seam::streaming_store(middle.data(), source.data(), source.size());
  seam::streaming_load(back.data(), middle.data(), middle.size());
  seam::streaming_store(nullptr, nullptr, 0);
  seam::streaming_load(nullptr, nullptr, 0);
  CHECK(back == source);
}

}  // namespace streaming_copy_test
