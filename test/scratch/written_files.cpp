// A pad and the other users of its file.
#include <span>
#include <string>
#include <vector>

#include "scratch/manual_engine.hpp"
#include "scratch/written_sources.hpp"
#include "support/temporary_folder.hpp"

namespace seam::test::written_files {

struct bench {
  [[nodiscard]] file_array<int> save(const std::string& name, int first) const {
    const auto draft = file_array<int>::create(folder.path(name), 40);
    seam::copy(counting(40, first), draft);
    draft.close();
    return file_array<int>{folder.path(name)};
  }

  [[nodiscard]] detail::owned_descriptor descriptor_of(const std::string& name) const {
    return detail::owned_descriptor{
        detail::open_descriptor(folder.path(name).c_str(), detail::open_for::updating, false)};
  }

  temporary_folder folder;
  file_array<int> file = save("source", 0);
  tiling<1> tiles{40, 10};
  manual_engine engine;
};

TEST_CASE_METHOD(bench, "a pad follows seam's writes to its file", "[scratchpad]") {
  const file_array<const int> other_handle{folder.path("source"), 10 * sizeof(int), 30};
  scratchpad pad{other_handle, tiling<1>{30, 10}, 3, host{}, engine};
  CHECK(front_of(pad, 0) == 10);
  seam::copy(std::vector{-1}, file.slice(9, 1));
  CHECK(front_of(pad, 0) == 10);
  CHECK(engine.pulls() == 1);

  seam::copy(std::vector{1}, file.slice(10, 1));
  CHECK(front_of(pad, 0) == 1);
  buffer values{from_range, counting(40, 100), host{}};
  seam::copy(values, file);
  CHECK(front_of(pad, 0) == 110);
  copy_async(values.slice(0, 4), file.slice(box<2>{{4, 10}, {0, 0}, {4, 1}})).wait();
  CHECK(front_of(pad, 0) == 101);
  seam::copy(save("second", 200), file);
  CHECK(front_of(pad, 0) == 210);
  for_each_tile(host{}, std::tuple{tile_output{file, tiles}},
                [](auto& out) { seam::fill(lend(out, overwrite), 2); });
  CHECK(front_of(pad, 0) == 2);
  const std::vector<int> threes(40, 3);
  write_to{descriptor_of("source").get()}(std::span{threes});
  CHECK(front_of(pad, 0) == 3);
}

TEST_CASE_METHOD(bench, "a pad follows a file that is read into its source", "[scratchpad]") {
  std::vector<int> array(40);
  scratchpad pad{array, tiles, 2, host{}};
  CHECK(front_of(pad, 1) == 0);
  seam::copy(save("second", 100), array);
  CHECK(front_of(pad, 1) == 110);
  CHECK(read_from{descriptor_of("source").get()}(std::span{array}) == 40);
  CHECK(front_of(pad, 1) == 10);
}

TEST_CASE_METHOD(bench, "a pad follows a handle that is assigned", "[scratchpad]") {
  scratchpad pad{file, tiles, 2, host{}};
  CHECK(front_of(pad, 0) == 0);
  file = save("second", 100);
  CHECK(front_of(pad, 0) == 100);
  seam::copy(counting(40, 200), file);
  CHECK(front_of(pad, 0) == 200);
}

TEST_CASE_METHOD(bench, "a file's reads, sync and close follow a pad's pushes", "[scratchpad]") {
  const auto draft = file_array<int>::create(folder.path("draft"), 40);
  scratchpad pad{draft, tiles, 2, host{}, engine};
  std::vector<int> seen(40);
  push_painted(pad, 0, 1);
  seam::copy(draft, seen);
  CHECK(seen[0] == 1);

  auto pushed = push_painted(pad, 1, 2);
  draft.sync();
  CHECK(pushed.ready());

  push_painted(pad, 2, 3);
  draft.close();
  seam::copy(file_array<const int>{folder.path("draft")}, seen);
  CHECK(seen[20] == 3);
}

}  // namespace seam::test::written_files
