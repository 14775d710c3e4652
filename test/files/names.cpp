// Which file a path names.
#include <sys/mman.h>
#include <sys/stat.h>

#include "files/odd_file_system.hpp"

namespace seam::test::names {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

TEST_CASE("the longest name can be created and replaced") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  const std::string name(255, 'n');
  draft_of(folder.path(name), "one", false).close();
  draft_of(folder.path(name), "two").close();
  CHECK(folder.read(name) == "two");
  CHECK_THROWS_WITH(draft_of(folder.path(name + 'n'), "x"), ContainsSubstring(name + "n': "));
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a relative path is resolved when the file is created") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  const fs::path before = fs::current_path();
  fs::current_path(folder.path(""));
  const auto file = draft_of("data", "new");
  fs::current_path(before);
  file.close();
  CHECK(folder.read("data") == "new");
}

TEST_CASE("symbolic links are written through, and a hard link keeps the old contents") {
  const odd_file_system system{each_way_to_name()};
  const temporary_folder folder;
  fs::create_directories(folder.path("a/b"));
  fs::create_symlink("a/b/second", folder.path("first"));
  fs::create_symlink(folder.path("third"), folder.path("a/b/second"));
  fs::create_directory_symlink("a/b", folder.path("deep"));
  fs::create_symlink("deep/../data", folder.path("third"));
  draft_of(folder.path("first"), "one", GENERATE(false, true)).close();
  CHECK(folder.read("a/data") == "one");
  CHECK_THROWS_WITH(draft_of(folder.path("first"), "x", false), ContainsSubstring("first': it ex"));
  fs::create_hard_link(folder.path("a/data"), folder.path("snapshot"));
  draft_of(folder.path("first"), "two").close();
  CHECK(folder.read("a/data") == "two");
  CHECK(folder.read("snapshot") == "one");
  for (const char* link : {"first", "a/b/second", "third"}) {
    CHECK(fs::is_symlink(folder.path(link)));
  }
}

TEST_CASE("a path that cannot name a regular file is refused, by the user's own words") {
  const temporary_folder folder;
  REQUIRE(::mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  fs::create_symlink("loop", folder.path("loop"));
  fs::create_symlink("absent/data", folder.path("astray"));
  const int in_memory = ::memfd_create("data", 0);
  for (const std::string& path :
       {folder.path("pipe"), folder.path("loop"), folder.path("astray"), folder.path(""),
        folder.path(".."), folder.path("absent/"), folder.path("pipe/data"), std::string{},
        "/proc/self/fd/" + std::to_string(in_memory)}) {
    CHECK_THROWS_WITH(draft_of(path, "new"), ContainsSubstring("'" + path + "': "));
  }
  ::close(in_memory);
  const std::string cut = folder.path("a") + '\0' + 'b';
  CHECK_THROWS_AS(draft_of(cut, "new"), std::invalid_argument);
  CHECK_THROWS_AS(file_array<const char>{cut}, std::invalid_argument);
  CHECK(fs::is_fifo(folder.path("pipe")));
  CHECK(folder.file_count() == 3);

  const auto late = draft_of(folder.path("late"), "new");
  fs::create_directory(folder.path("late"));
  CHECK_THROWS_WITH(late.close(), ContainsSubstring("late': it is not a regular file"));
}

}  // namespace seam::test::names
