// What DLPack says of types, layouts and lifetimes, on the host policy.
#include <complex>
#include <cstdint>
#include <optional>
#include <thread>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "foreign_tensor.hpp"
#include "support/testing.hpp"

namespace seam::test::dlpack {
struct brain_float {
  std::uint16_t bits;
};
}  // namespace seam::test::dlpack

template <>
struct seam::dlpack_type<seam::test::dlpack::brain_float> {
  static constexpr DLDataType value{kDLBfloat, 16, 1};
};

namespace seam::test::dlpack {

using axes = std::vector<std::int64_t>;
using Catch::Matchers::ContainsSubstring;

static_assert(detail::dlpack_element<brain_float> && !detail::dlpack_element<long double> &&
              !detail::dlpack_element<int*>);
static_assert(
    std::same_as<decltype(*from_dlpack<const int>(nullptr, host{})), const buffer<int, host>&>);

axes shape_of(const DLTensor& tensor) { return {tensor.shape, tensor.shape + tensor.ndim}; }
axes strides_of(const DLTensor& tensor) { return {tensor.strides, tensor.strides + tensor.ndim}; }

template <class T>
std::vector<int> exported_type() {
  const consumed_tensor tensor{to_dlpack(buffer<T, host>{1, host{}}, {})};
  const DLDataType type = tensor->dl_tensor.dtype;
  return {type.code, type.bits, type.lanes};
}

TEST_CASE("a buffer becomes a tensor in place, which its deleter frees on any thread") {
  const tracked policy{host{}};
  auto data = counting_buffer(6, policy);
  const int* const address = lend(data, read_only).data();
  consumed_tensor managed{to_dlpack(std::move(data), {2, 3U})};
  const DLTensor& tensor = managed->dl_tensor;
  CHECK(managed->version.major == 1);
  CHECK(managed->flags == 0);
  CHECK(tensor.data == address);
  CHECK(tensor.byte_offset == 0);
  CHECK(tensor.device.device_type == kDLCPU);
  CHECK(shape_of(tensor) == axes{2, 3});
  CHECK(strides_of(tensor) == axes{3, 1});
  CHECK(policy.find(address));
  std::thread{[&] { managed.reset(); }}.join();
  CHECK(!policy.find(address));
}

TEST_CASE("each element has its DLPack type") {
  CHECK(exported_type<bool>() == std::vector<int>{kDLBool, 8, 1});
  CHECK(exported_type<std::byte>() == std::vector<int>{kDLUInt, 8, 1});
  CHECK(exported_type<std::int16_t>() == std::vector<int>{kDLInt, 16, 1});
  CHECK(exported_type<std::uint64_t>() == std::vector<int>{kDLUInt, 64, 1});
  CHECK(exported_type<double>() == std::vector<int>{kDLFloat, 64, 1});
  CHECK(exported_type<std::complex<double>>() == std::vector<int>{kDLComplex, 128, 1});
  CHECK(exported_type<brain_float>() == std::vector<int>{kDLBfloat, 16, 1});
}

TEST_CASE("an export may be strided, offset, read-only, retyped, scalar or empty") {
  const host policy;
  const consumed_tensor column{to_dlpack(counting_buffer(6, policy), axes{2},
                                         {.strides = {{3}}, .offset = 2, .read_only = true})};
  const auto* const first = static_cast<const int*>(column->dl_tensor.data);
  CHECK(first[0] == 2);
  CHECK(first[column->dl_tensor.strides[0]] == 5);
  CHECK(column->flags == DLPACK_FLAG_BITMASK_READ_ONLY);

  const consumed_tensor halves{
      to_dlpack(buffer<std::byte, host>{8, policy}, {4}, {.type = DLDataType{kDLFloat, 16, 1}})};
  CHECK(halves->dl_tensor.dtype.bits == 16);

  const consumed_tensor scalar{to_dlpack(counting_buffer(1, policy), {})};
  CHECK(scalar->dl_tensor.ndim == 0);
  CHECK(scalar->dl_tensor.data != nullptr);

  for (const std::size_t count : {0U, 4U}) {
    const consumed_tensor empty{to_dlpack(buffer<int, host>{count, policy}, {5, 0, 2})};
    CHECK(empty->dl_tensor.data == nullptr);
    CHECK(shape_of(empty->dl_tensor) == axes{5, 0, 2});
  }
}

TEST_CASE("a refused export leaves the buffer as it was") {
  auto data = counting_buffer(6, host{});
  const auto refused = [&](const dlpack_extents& shape, const dlpack_options<host_queue>& options,
                           const char* words) {
    CHECK_THROWS_WITH(to_dlpack(std::move(data), shape, options), ContainsSubstring(words));
  };
  constexpr std::int64_t huge = std::int64_t{1} << 62;
  refused({7}, {}, "[7], strides [1] and offset 0 does not fit in a buffer of 6");
  refused({}, {.offset = 6}, "does not fit");
  refused({0}, {.offset = 7}, "does not fit");
  refused({2, 3}, {.offset = 1}, "does not fit");
  refused({2, 3}, {.strides = {{4, 1}}}, "does not fit");
  refused({5}, {.strides = {{huge}}}, "does not fit");
  refused({2, 3}, {.strides = {{1}}}, "one stride for each axis");
  refused({huge, 4}, {}, "PTRDIFF_MAX");
  refused({3}, {.type = DLDataType{kDLFloat, 64, 1}}, "of int32 the type float64");
  refused({3}, {.type = DLDataType{kDLInt, 4, 1}}, "4 bits");
  CHECK_THROWS_AS(dlpack_extents({2, -3}), std::invalid_argument);
  CHECK_THROWS_AS(dlpack_extents({~std::size_t{0}}), std::invalid_argument);
  {
    const auto mapped = data.map(read_only);
    refused({6}, {}, "map");
  }
  CHECK(contents(data) == counting(6));
}

TEMPLATE_TEST_CASE("a tensor becomes a buffer in place, whose end calls the deleter once", "", host,
                   pool<host>, checked<host>, tracked<host>) {
  const TestType policy{host{}};
  std::vector<int> values = counting(8);
  foreign_tensor tensor{values.data(), {2, 1, 3}};
  tensor.set_strides({3, 77, 1});
  tensor.dl_tensor.byte_offset = 2 * sizeof(int);
  std::optional data{from_dlpack<int>(&tensor, policy)};
  CHECK(contents(*data) == counting(6, 2));
  auto loan = lend(*data, read_write);
  CHECK(loan.data() == &values[2]);
  loan.give_back();
  CHECK(tensor.deleted == 0);
  std::thread{[&] { data.reset(); }}.join();
  CHECK(tensor.deleted == 1);
}

TEST_CASE("a guard that outlives an imported buffer keeps the tensor") {
  std::vector<int> values = counting(4);
  foreign_tensor tensor{values.data(), {4}};
  {
    const auto mapped = from_dlpack<int>(&tensor, host{}).map(read_only);
    CHECK(tensor.deleted == 0);
  }
  CHECK(tensor.deleted == 1);
}

TEST_CASE("an import may be read-only, bytes, scalar, empty, or without a deleter") {
  const host policy;
  std::vector<int> values = counting(4);
  foreign_tensor tensor{values.data(), {4}};
  CHECK(from_dlpack<std::byte>(&tensor, policy).size() == 16);
  tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
  tensor.version.minor = 99;
  tensor.dl_tensor.device = {kDLCUDAHost, 0};
  CHECK(contents(*from_dlpack<const int>(&tensor, policy)) == values);
  CHECK(tensor.deleted == 2);

  foreign_tensor scalar{&values[3], {}};
  scalar.deleter = nullptr;
  CHECK(contents(from_dlpack<int>(&scalar, policy)) == std::vector{3});

  foreign_tensor empty{nullptr, {3, 0}};
  empty.set_strides({0, 0});
  CHECK(from_dlpack<int>(&empty, policy).empty());
  CHECK(empty.deleted == 1);
}

TEMPLATE_TEST_CASE("imports may overlap each other and the policy's own memory", "", host,
                   pool<host>, checked<host>) {
  const TestType policy{host{}};
  DLManagedTensorVersioned* const exported = to_dlpack(counting_buffer(6, policy), {2, 3});
  foreign_tensor view{exported->dl_tensor.data, {2}};
  const auto back = from_dlpack<int>(exported, policy);
  CHECK(contents(from_dlpack<int>(&view, policy)) == counting(2));
  CHECK(contents(back) == counting(6));
}

TEST_CASE("a refused import names both sides, and the caller keeps the tensor") {
  std::vector<int> values = counting(8);
  foreign_tensor tensor{values.data(), {2, 3}};
  DLTensor& fields = tensor.dl_tensor;
  std::string words;
  SECTION("version") {
    tensor.version.major = 2;
    words = "DLPack 2, but seam reads DLPack 1";
  }
  SECTION("device") {
    fields.device = {kDLCUDA, 1};
    words = "on CUDA device 1, but the policy is on the CPU";
  }
  SECTION("type") {
    fields.dtype.code = kDLFloat;
    words = "holds float32, but the buffer would hold int32";
  }
  SECTION("lanes") {
    fields.dtype.lanes = 2;
    words = "holds int32x2, but";
  }
  SECTION("read-only") {
    tensor.flags = DLPACK_FLAG_BITMASK_READ_ONLY;
    words = "read-only, but the buffer would not be";
  }
  SECTION("transposed") {
    tensor.set_strides({1, 2});
    words = "strides [1, 2], but a buffer's are [3, 1]";
  }
  SECTION("reversed") {
    tensor.set_strides({-3, 1});
    words = "strides [-3, 1], but";
  }
  SECTION("misaligned") {
    fields.byte_offset = 2;
    words = "alignment is 2, but its elements need 4";
  }
  SECTION("negative extent") {
    tensor.shape[1] = -3;
    words = "[2, -3] has a negative extent";
  }
  SECTION("too large") {
    tensor.shape[0] = std::int64_t{1} << 61;
    words = "PTRDIFF_MAX";
  }
  SECTION("no shape") {
    fields.shape = nullptr;
    words = "no valid shape";
  }
  SECTION("no data") {
    fields.data = nullptr;
    words = "data is null";
  }
  CHECK_THROWS_WITH(from_dlpack<int>(&tensor, host{}), ContainsSubstring(words));
  CHECK(tensor.deleted == 0);
  CHECK_THROWS_AS(from_dlpack<int>(nullptr, host{}), std::invalid_argument);
}

struct card_driver : detail::host_driver {
  using host_driver::host_driver;
  static DLDevice dlpack_device() { return {kDLExtDev, 3}; }
};

TEST_CASE("a driver may name its own device") {
  const basic_policy<card_driver> card{std::in_place, host_options{}};
  consumed_tensor tensor{to_dlpack(counting_buffer(2, card), {2})};
  CHECK_THROWS_WITH(from_dlpack<int>(tensor.get(), host{}),
                    ContainsSubstring("device 3 of DLDeviceType 12"));
  CHECK(contents(from_dlpack<int>(tensor.release(), card)) == counting(2));
}

/// Its work may be pending, and it has no `fork` or `join`.
struct lone_queue_driver : card_driver {
  using card_driver::card_driver;
  static constexpr bool synchronous = false;
  static constexpr bool transparent = false;
};

TEST_CASE("a stream that the driver cannot order is refused, and not ignored") {
  const basic_policy<lone_queue_driver> card{std::in_place, host_options{}};
  auto data = counting_buffer(2, card);
  CHECK_THROWS_AS(to_dlpack(std::move(data), {2}, {.consumer = card.queue()}), unsupported);
  // NOLINTNEXTLINE(bugprone-use-after-move)
  consumed_tensor tensor{to_dlpack(std::move(data), {2})};
  REQUIRE_THROWS_AS(from_dlpack<int>(tensor.get(), card, card.queue()), unsupported);
  CHECK(contents(from_dlpack<int>(tensor.release(), card)) == counting(2));

  const host policy;
  tensor.reset(to_dlpack(counting_buffer(2, policy), {2}, {.consumer = policy.queue()}));
  CHECK(contents(from_dlpack<int>(tensor.release(), policy, policy.queue())) == counting(2));
}

}  // namespace seam::test::dlpack
