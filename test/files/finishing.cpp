// When a created file appears under its name, and when it does not.
#include <csignal>
#include <optional>
#include <thread>

#include "files/odd_file_system.hpp"

namespace seam::test::finishing {

using Catch::Matchers::ContainsSubstring;

TEST_CASE_METHOD(old_file, "a created file appears at close, or when its last handle ends") {
  const odd_file_system system{each_way_to_name()};
  const auto closed = draft_of(path, "one");
  CHECK(text() == "old");
  closed.close();
  CHECK(text() == "one");
  closed.close();
  closed.discard();

  std::optional slice{draft_of(path, "two").slice(0, 1)};
  CHECK(text() == "one");
  std::jthread{[&] { slice.reset(); }}.join();
  CHECK(text() == "two");

  auto reused = draft_of(path, "three");
  reused = draft_of(path, "four");
  CHECK(text() == "three");
  reused.discard();
  CHECK_THROWS_WITH(seam::copy(std::string{"five"}, reused), ContainsSubstring("was closed"));
  CHECK(text() == "three");
  CHECK_THROWS_AS(file_array<char>{path}.discard(), std::invalid_argument);
  CHECK(reported.take().empty());
}

TEST_CASE_METHOD(old_file, "a file that only a copy holds appears when that is waited for") {
  constexpr std::size_t half = std::size_t{4} << 20U;
  const temporary_folder other;
  other.write("source", std::string(half, 's'));
  const file_array<const char> source{other.path("source")};
  const std::string fresh(2 * half, 'n');
  buffer data{from_range, fresh, host{}};
  std::atomic<bool> slow{true};
  const odd_file_system system{{.reads_wait_while = &slow}};
  // The third copy waits for the other two, so its thread still refers to the save.
  auto load = copy_async(source, data.slice(half, half));
  auto save =
      copy_async(data.slice(0, half), file_array<char>::create(path, half, {.replace = true}));
  auto refill = copy_async(fresh, data);
  save.wait();
  CHECK(std::filesystem::file_size(path) == half);
  slow = false;
}

TEST_CASE_METHOD(old_file, "close waits for a copy that has yet to write") {
  const auto file = file_array<char>::create(path, 3, {.replace = true});
  const temporary_folder other;
  other.write("source", "new");
  std::atomic<bool> slow{true};
  const odd_file_system system{{.reads_wait_while = &slow}};
  const pending_copy save = copy_async(file_array<const char>{other.path("source")}, file);
  const stall disk{[&] { slow = false; }, stall::briefly};
  file.close();
  CHECK(text() == "new");
}

TEST_CASE_METHOD(old_file, "after sync, closing syncs the data, names it, and syncs the name") {
  odd_file_system system;
  draft_of(path, "one").close();
  CHECK(std::exchange(system.calls, {}) == std::vector<std::string>{"link"});
  const auto file = draft_of(path, "two");
  file.sync();
  CHECK(text() == "one");
  file.close();
  CHECK(system.calls == std::vector<std::string>{"sync file", "sync file", "link", "sync folder"});
  CHECK(text() == "two");
}

TEST_CASE_METHOD(old_file, "the first sync of a file that was opened syncs its name too") {
  odd_file_system system;
  const file_array<char> file{path};
  file.sync();
  file.sync();
  CHECK(system.calls == std::vector<std::string>{"sync file", "sync folder", "sync file"});

  const file_array<char> moved{path};
  std::filesystem::rename(path, folder.path("moved"));
  system.calls.clear();
  moved.sync();
  CHECK(system.calls == std::vector<std::string>{"sync file", "sync file system"});
}

TEST_CASE_METHOD(old_file, "a killed run leaves the old file, and nothing that stays") {
  const odd_file_system system{each_way_to_name()};
  for (int run = 0; run < 3; ++run) {
    const int status = status_of_fork([&] {
      const auto file = draft_of(path, "new");
      file.sync();
      return std::raise(SIGKILL) == 0;
    });
    CHECK(WIFSIGNALED(status));
    CHECK(text() == "old");
    CHECK(folder.file_count() <= 2);
  }
  draft_of(path, "new");
  CHECK(text() == "new");
}

TEST_CASE_METHOD(old_file, "a forked child neither names nor drops its parent's file") {
  const odd_file_system system{each_way_to_name()};
  std::optional file{draft_of(path, "new")};
  CHECK(status_of_fork([&] { return file.reset(), true; }) == 0);
  CHECK(text() == "old");
  SECTION("the parent closes it") {}
  SECTION("the child closes it first") {
    CHECK(status_of_fork([&] { return file->close(), true; }) == 0);
    CHECK(text() == "new");
  }
  file->close();
  CHECK(text() == "new");
}

TEST_CASE_METHOD(old_file, "of two drafts for one name, only one that replaces wins later") {
  const odd_file_system system{each_way_to_name()};
  std::filesystem::remove(path);
  const auto first = draft_of(path, "first", false);
  const auto second = draft_of(path, "second", false);
  const auto third = draft_of(path, "third");
  CHECK_FALSE(std::filesystem::exists(path));
  first.close();
  CHECK_THROWS_WITH(second.close(), ContainsSubstring(path + "': it exists"));
  CHECK(text() == "first");
  third.close();
  CHECK(text() == "third");
}

TEST_CASE_METHOD(old_file, "a header is written before the file appears") {
  const auto file = file_array<char>::create(path, 4, {.offset = 5, .replace = true});
  seam::copy(std::as_bytes(std::span{"head ", 5}), file.header());
  seam::copy(std::string{"body"}, file);
  file.close();
  CHECK(text() == "head body");
  CHECK(file_array<const char>{path, 5, 4}.header().size() == 5);
}

TEST_CASE_METHOD(old_file, "a file_draft appears only when it is published") {
  const odd_file_system system{each_way_to_name()};
  CHECK_THROWS_WITH(file_draft{path}, ContainsSubstring("it exists"));
  for (const bool publishes : {false, true}) {
    CHECK(text() == "old");
    file_draft draft{path, {.replace = true}};
    write_to{draft.descriptor()}(std::span{"new", 3});
    if (!publishes) continue;
    draft.publish();
    CHECK(draft.descriptor() == -1);
    CHECK_THROWS_WITH(draft.publish(), ContainsSubstring("was published"));
  }
  CHECK(text() == "new");
}

}  // namespace seam::test::finishing
