// When a created file appears under its name, and when it does not.
#include <csignal>
#include <optional>
#include <thread>

#include "files/odd_file_system.hpp"
#include "support/file_cases.hpp"

namespace seam::test::finishing {

using Catch::Matchers::ContainsSubstring;

/// A folder whose one file holds "old". No test may leave another file there.
struct old_file {
  old_file() { folder.write("data", "old"); }
  old_file(const old_file&) = delete;
  old_file& operator=(const old_file&) = delete;
  ~old_file() { CHECK(folder.file_count() == 1); }

  [[nodiscard]] std::string text() const { return folder.read("data"); }

  temporary_folder folder;
  std::string path = folder.path("data");
  reported_errors reported;
};

template <class Body>
void throw_after(Body body) {
  const auto failing = [&] {
    [[maybe_unused]] const auto alive = body();
    throw std::range_error{"the rest could not be computed"};
  };
  CHECK_THROWS_AS(failing(), std::range_error);
}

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

TEST_CASE_METHOD(old_file, "an exception leaves the old file, and no new one") {
  const odd_file_system system{each_way_to_name()};
  throw_after([&] { return draft_of(path, "new"); });
  throw_after([&] { return draft_of(path, "new").slice(1, 1); });
  throw_after([&] { return draft_of(folder.path("other"), "new", false); });
  std::optional handed_over{draft_of(path, "new")};
  std::jthread{[&] {
    throw_after([&] { return std::exchange(handed_over, std::nullopt); });
  }}.join();
  CHECK(reported.take().empty());

  std::optional<file_array<char>> survivor;
  throw_after([&] {
    auto file = draft_of(path, "new");
    survivor = file.slice(0, 1);
    return file;
  });
  survivor.reset();
  CHECK_THAT(reported.take(), ContainsSubstring(path + "' was not saved"));
  CHECK(text() == "old");
}

TEST_CASE_METHOD(old_file, "an exception that is not the file's own does not stop it") {
  struct saves_at_the_end {
    const std::string& path;
    ~saves_at_the_end() { draft_of(path, "from a destructor"); }
  };
  throw_after([&] { return saves_at_the_end{path}; });
  CHECK(text() == "from a destructor");
  try {
    throw std::range_error{""};
  } catch (const std::range_error&) {
    draft_of(path, "from a handler");
  }
  CHECK(text() == "from a handler");
  {
    const auto file = draft_of(path, "new");
    CHECK_THROWS_AS(seam::copy(std::string{"too long"}, file.slice(0, 2)), std::invalid_argument);
  }
  CHECK(text() == "new");
  CHECK(reported.take().empty());
}

TEST_CASE_METHOD(old_file, "a failed write that was caught still keeps the old file") {
  const std::string longer(5000, 'n');
  const bool closes = GENERATE(false, true);
  {
    const auto file = file_array<char>::create(path, longer.size(), {.replace = true});
    const auto on_a_full_disk = [&](auto write) {
      const size_limit full{4096};
      return detail::failure_of(write) != nullptr;
    };
    SECTION("a copy") {
      CHECK(on_a_full_disk([&] { seam::copy(longer, file); }));
    }
    SECTION("an asynchronous copy") {
      const buffer data{from_range, longer, host{}};
      CHECK(on_a_full_disk([&] { copy_async(data, file).wait(); }));
    }
    SECTION("a push") {
      scratchpad pad{file, tiling<1>{longer.size(), longer.size()}, 1, host{}};
      auto tile = pad.pull(0).get();
      tile.map(read_write)[0] = 'n';
      CHECK(on_a_full_disk([&] { pad.push(std::move(tile)).wait(); }));
    }
    SECTION("a copy whose source fails") {
      const temporary_folder other;
      other.write("source", longer);
      const file_array<const char> source{other.path("source")};
      other.write("source", "");
      CHECK_THROWS_WITH(seam::copy(source, file), ContainsSubstring("shrunk"));
    }
    if (closes) CHECK_THROWS_WITH(file.close(), ContainsSubstring("not saved"));
  }
  CHECK(reported.take().empty() == closes);
  CHECK(text() == "old");
}

TEST_CASE_METHOD(old_file, "close does not name a file that a copy has yet to write") {
  const auto file = file_array<char>::create(path, 3, {.replace = true});
  const detail::file_write pending{detail::internals::of(file)};
  pending.move(0, std::as_bytes(std::span{"ne", 2}));
  CHECK_THROWS_WITH(file.close(), ContainsSubstring("still pending"));
  CHECK(text() == "old");
  pending.move(2, std::as_bytes(std::span{"w", 1}));
  file.close();
  CHECK(text() == "new");
}

TEST_CASE_METHOD(old_file, "a write that fails only at close or at sync keeps the old file") {
  odd_file_system system{each_way_to_name()};
  const auto unflushed = draft_of(path, "new");
  system.close_error = EDQUOT;
  CHECK_THROWS_WITH(unflushed.close(), ContainsSubstring(path));
  system.close_error = 0;

  const auto unsynced = draft_of(path, "new");
  system.sync_error = EIO;
  CHECK_THROWS_WITH(unsynced.sync(), ContainsSubstring(path));
  system.sync_error = 0;
  CHECK_THROWS_WITH(unsynced.close(), ContainsSubstring(path));

  system.reserve_error = ENOSPC;
  CHECK_THROWS_WITH(draft_of(path, "new"), ContainsSubstring("no room"));
  CHECK(text() == "old");

  system.reserve_error = EOPNOTSUPP;
  system.close_error = EINTR;
  draft_of(path, "new").close();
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
