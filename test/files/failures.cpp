// A save that fails leaves the old file whole.
#include <optional>
#include <thread>

#include "files/odd_file_system.hpp"
#include "support/file_cases.hpp"

namespace seam::test::failures {

using Catch::Matchers::ContainsSubstring;

template <class Body>
void throw_after(Body body) {
  const auto failing = [&] {
    [[maybe_unused]] const auto alive = body();
    throw std::range_error{"the rest could not be computed"};
  };
  CHECK_THROWS_AS(failing(), std::range_error);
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
    std::string too_short(2, ' ');
    CHECK_THROWS_AS(seam::copy(file, too_short), std::invalid_argument);
    const auto fails = [](auto&) { throw std::range_error{"it only reads"}; };
    CHECK_THROWS_AS(for_each_tile(host{}, std::tuple{tile_input{file, tiling<1>{3, 1}}}, fails),
                    std::range_error);
  }
  CHECK(text() == "new");
  CHECK(reported.take().empty());
}

/// Fails every copy, as an engine does whose device is lost.
struct failing_engine {
  static void submit(transfer& job) noexcept {
    job.complete(std::make_exception_ptr(std::range_error{"the device is lost"}));
  }
};

TEST_CASE_METHOD(old_file, "after failed work that was caught, only close names the file") {
  const bool closes = GENERATE(false, true);
  {
    const auto file = draft_of(path, "new");
    const tiling<1> tiles{3, 1};
    const std::tuple output{tile_output{file, tiles}};
    const auto fails = [](auto&...) { throw std::range_error{"it could not be computed"}; };
    SECTION("a pipeline") {
      CHECK_THROWS_AS(for_each_tile(host{}, output, fails), std::range_error);
    }
    SECTION("a pipeline over several policies") {
      const host policies[2]{};
      CHECK_THROWS_AS(for_each_tile(std::span{policies}, output, fails), std::range_error);
    }
    SECTION("a push") {
      scratchpad pad{file, tiles, 1, host{}, failing_engine{}};
      auto tile = pad.pull(0, overwrite).get();
      tile.map(overwrite)[0] = 'n';
      auto push = pad.push(std::move(tile));
      CHECK_THROWS_AS(push.wait(), std::range_error);
      pad.drop(push.reclaim());
    }
    SECTION("a copy of another size") {
      CHECK_THROWS_AS(seam::copy(std::string{"too long"}, file), std::invalid_argument);
    }
    SECTION("a copy that cannot start") {
      buffer<char, host> data{3, host{}};
      const auto held = data.map(overwrite);
      CHECK_THROWS_AS(copy_async(data, file), coherence_error);
    }
    if (closes) file.close();
  }
  CHECK(text() == (closes ? "new" : "old"));
  CHECK((reported.take().find("call close()") == std::string::npos) == closes);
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

}  // namespace seam::test::failures
