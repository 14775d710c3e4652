// Built twice: against the stand-in, and by nvcc for a GPU.
#include "arrays/stores.hpp"
#include "support/cuda_rig.hpp"
#include "support/temporary_folder.hpp"
#include "support/testing.hpp"

namespace seam::test::staged_arrays {

constexpr coordinates<3> extents{70, 66, 90};

TEST_CASE("the staging threads decode and encode each chunk once") {
  const cuda_device_rig rig;
  counting_store<int> from{extents, {16, 32, 32}};
  from.values = numbered(from.values.size());
  write_only_store to{extents, {16, 32, 32}};
  const chunked_array input{from};
  const chunked_array output{to};
  SECTION("for copies") {
    buffer<int, cuda_device> data{input.size(), rig.policy};
    CHECK(route_of(input, data).route == copy_route::staged);
    const auto upload = copy_async(input, data);
    copy_async(data, output).wait();
  }
  SECTION("for tiles") {
    const tiling<3> tiles{extents, {24, 40, 64}};
    copy_tiles(rig.policy, {input, tiles.with_halo({3, 3, 3})}, {output, tiles});
  }
  CHECK(to.values == from.values);
  CHECK(each_once(from.reads, 45));
  CHECK(each_once(to.writes, 45));
}

TEST_CASE("a .npy takes the routes of a file_array") {
  const cuda_device_rig rig;
  const temporary_folder folder;
  folder.write("f.npy", awkward_npy(extents));
  const auto awkward = open_npy<const int, 3>(folder.path("f.npy"), file_route::mapped);
  buffer<int, cuda_device> data{awkward.size(), rig.policy};
  CHECK(route_of(awkward, data).route == copy_route::staged);
  copy(awkward, data);
  const std::string path = folder.path("c.npy");
  copy(data, create_npy<int>(path, extents));

  buffer<int, cuda_device> again{data.size(), rig.policy};
  for (const file_route route : {file_route::cached, file_route::mapped}) {
    const auto plain = open_npy<const int, 3>(path, route);
    const file_array<const int> raw{path, inspect_npy(path).offset, plain.size(), route};
    CHECK(std::string{route_of(plain, again).reason} == route_of(raw, again).reason);
    copy(plain, again);
    CHECK(contents(again) == numbered(again.size()));
  }
}

}  // namespace seam::test::staged_arrays
