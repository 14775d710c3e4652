#pragma once

// Files that fail, through whichever route a policy takes.
#include <sys/resource.h>

#include <filesystem>
#include <tuple>
#include <vector>

#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/temporary_folder.hpp"
#include "support/testing.hpp"

namespace seam::test {

/// Makes writes fail beyond a size, as on a full disk. `SIGXFSZ` stays fatal.
class size_limit {
 public:
  explicit size_limit(rlim_t bytes) {
    ::getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit lowered{bytes, before_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &lowered);
  }
  size_limit(const size_limit&) = delete;
  size_limit& operator=(const size_limit&) = delete;
  ~size_limit() { ::setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

template <backend B>
void file_failures_name_the_path_and_offset(const B& policy) {
  using Catch::Matchers::ContainsSubstring;
  constexpr std::size_t count = 3'000'000;
  const temporary_folder folder;
  const std::string path = folder.path("numbers");
  file_array<int>::create(path, count).close();
  const file_array<int> file{path};
  auto data = counting_buffer(count, policy);
  const auto at_the_end = ContainsSubstring("'" + path + "' at byte 119");
  const auto pipeline = [&] {
    for_each_tile(policy, std::tuple{tile_update{file, tiling<1>{count, count / 3}}},
                  [](auto& tile) { tile.map(read_write).unmap(); });
  };
  {
    const size_limit full{11'999'000};
    CHECK_THROWS_WITH(seam::copy(data, file), at_the_end && ContainsSubstring("cannot write"));
    CHECK_THROWS_WITH(pipeline(), at_the_end && ContainsSubstring("cannot write"));
  }
  CHECK(bool{contents(data) == counting(count)});
  seam::copy(data, file);
  std::filesystem::resize_file(path, 11'999'000);
  CHECK_THROWS_WITH(seam::copy(file, data), at_the_end && ContainsSubstring("shrunk"));
  CHECK_THROWS_WITH(pipeline(), ContainsSubstring(path) && ContainsSubstring("shrunk"));
  const pending_copy lost = copy_async(file, data);
  CHECK_THROWS_WITH(lend(data, read_only), ContainsSubstring("shrunk"));
  CHECK_THROWS_WITH(seam::copy(data, file), ContainsSubstring("shrunk"));
  CHECK_THROWS_WITH(file.sync(), ContainsSubstring("incomplete"));
  seam::copy(file.slice(5, 10), data.slice(0, 10));
  CHECK(contents(data.map(read_only, 0, 10)) == counting(10, 5));
  CHECK_THROWS_WITH(file.close(), ContainsSubstring("incomplete"));
  CHECK_THROWS_WITH(seam::copy(file, data), ContainsSubstring("was closed"));

  // A created file takes the old one's place only after a copy that has succeeded.
  const auto lost_file = file_array<int>::create(path, count, {.replace = true});
  {
    const size_limit full{11'999'000};
    CHECK_THROWS_WITH(copy_async(data, lost_file).wait(), at_the_end);
  }
  CHECK_THROWS_WITH(lost_file.close(), ContainsSubstring("not saved"));
  CHECK(std::filesystem::file_size(path) == 11'999'000);
  seam::copy(counting_buffer(count, policy),
             file_array<int>::create(path, count, {.replace = true}));
  std::vector<int> saved(count);
  seam::copy(file_array<const int>{path}, saved);
  CHECK(bool{saved == counting(count)});
}

}  // namespace seam::test
