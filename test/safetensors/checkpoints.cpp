// The Python package's tests compare these files with the safetensors package, and use a GPU.
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <numeric>
#include <thread>

#include <seam/safetensors.hpp>

#include "support/temporary_folder.hpp"

#ifdef SEAM_WITH_STANDIN_CUDA
#include "support/cuda_rig.hpp"
#endif

namespace seam::test::checkpoints {

/// Called before each change to a folder's names. An `errno` that it returns fails that change.
std::function<int(long call)> before_change;

template <class... Arguments>
int change(long call, Arguments... arguments) {
  auto hook = std::exchange(before_change, nullptr);
  const int error = hook ? hook(call) : 0;
  before_change = std::move(hook);
  if (error == 0) return static_cast<int>(::syscall(call, arguments...));
  errno = error;
  return -1;
}

extern "C" int linkat(int from, const char* old, int to, const char* name, int flags) noexcept {
  return change(SYS_linkat, from, old, to, name, flags);
}

extern "C" int renameat(int from, const char* old, int to, const char* name) noexcept {
  return change(SYS_renameat2, from, old, to, name, 0);
}

extern "C" int unlinkat(int folder, const char* name, int flags) noexcept {
  return change(SYS_unlinkat, folder, name, flags);
}

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;
using ints = std::vector<int>;
using names = std::set<std::string>;

ints counting(std::size_t count, int first = 0) {
  ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

ints values_of(const stored_tensor& tensor) {
  ints values(tensor.size() / sizeof(int));
  copy(tensor.as<int>(), values);
  return values;
}

/// Saves the tensors "0" to "5", which together count 24 values from `first`, in that many shards.
std::vector<std::string> save_model(const std::string& path, std::size_t shards, int first) {
  checkpoint_writer writer;
  for (int i = 0; i < 6; ++i) writer.add(std::to_string(i), {4}, counting(4, first + 4 * i));
  return writer.save(path, {.metadata = {{"format", "pt"}}, .max_shard_bytes = 96 / shards});
}

/// The `first` of the model there, or -1 if it is not one whole model.
int model_in(const std::string& path) try {
  const checkpoint model{path};
  ints all;
  for (const stored_tensor& each : model.tensors()) {
    for (const int value : values_of(each)) all.push_back(value);
  }
  return all == counting(24, all.at(0)) ? all[0] : -1;
} catch (const std::exception&) {
  return -1;
}

names all_in(const std::string& folder) {
  names found;
  for (const auto& each : fs::directory_iterator{folder}) found.insert(each.path().filename());
  return found;
}

std::string with_length(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string{reinterpret_cast<const char*>(&length), 8} + header + data;
}

/// What opening it throws as an `Error`.
template <class Error = format_error>
std::string refusal_of(const std::string& path) try {
  return "opened " + checkpoint{path}.path();
} catch (const Error& failure) {
  return failure.what();
}

TEST_CASE("a saved file has the format's own layout, and is read back") {
  const temporary_folder folder;
  const buffer<int, host> on_device{from_range, ints{0x64636261}, host{}};
  checkpoint_writer writer;
  writer.add_lazily("q", tensor_type::f4_pair, {1, 2}, [](const file_array<std::byte>& place) {
    copy(std::as_bytes(std::span{"xy", 2}), place);
  });
  writer.add("\"n\"", {0, 3}, ints{});
  writer.add("s", {}, on_device);
  writer.save(folder.path("f"), {.metadata = {{"k", "a\nb"}}, .sync = true});
  CHECK(folder.read("f") ==
        with_length(R"({"__metadata__":{"k":"a\nb"},)"
                    R"("\"n\"":{"dtype":"I32","shape":[0,3],"data_offsets":[0,0]},)"
                    R"("s":{"dtype":"I32","shape":[],"data_offsets":[0,4]},)"
                    R"("q":{"dtype":"F4","shape":[1,4],"data_offsets":[4,6]}}      )",
                    "abcdxy"));
  const checkpoint file{folder.path("f")};
  CHECK(file.metadata().at("k") == "a\nb");
  CHECK(file.at("q").shape() == std::vector<std::size_t>{1, 2});
  CHECK(values_of(file.at("s")) == ints{0x64636261});
  CHECK(file.at("s").file().size() == 4);
  CHECK(file.find("t") == nullptr);
  CHECK_THROWS_AS(file.at("t"), std::out_of_range);
  CHECK_THROWS_WITH(file.at("s").as<float>(), ContainsSubstring("is I32 [], but was asked for"));
  CHECK(file.route() == file_route::cached);
  file.close();
  CHECK_THROWS_WITH(values_of(file.at("s")), ContainsSubstring("was closed"));

  CHECK_THROWS_WITH(writer.add("s", {1}, ints{1}), ContainsSubstring("is taken"));
  CHECK_THROWS_WITH(writer.add("__metadata__", {1}, ints{1}), ContainsSubstring("is taken"));
  CHECK_THROWS_WITH(writer.add("\xff", {1}, ints{1}), ContainsSubstring("UTF-8"));
  CHECK_THROWS_WITH(writer.add("t", {2}, ints{1}), ContainsSubstring("I32 [2], but with 4 bytes"));
}

TEST_CASE("slices of any rank and step give their elements") {
  const temporary_folder folder;
  const std::vector<std::size_t> shape{3, 4, 3, 3, 3, 4, 5};
  checkpoint_writer writer;
  writer.add("t", shape, counting(6480));
  writer.save(folder.path("f"));
  const checkpoint file{folder.path("f")};
  for (unsigned cut = 0; cut < 128; ++cut) {
    stored_tensor part = file.at("t");
    ints expected = counting(6480);
    for (std::size_t d = shape.size(), stride = 1; d-- > 0; stride *= shape[d]) {
      if ((cut >> d & 1U) == 0) continue;
      const std::size_t step = shape[d] == 3 && cut % 3 == 0 ? 1 : 2;
      const std::size_t first = shape[d] - 1 - step;
      part = part.slice(d, first, 2, step);
      std::erase_if(expected, [&](int value) {
        const std::size_t index = static_cast<std::size_t>(value) / stride % shape[d];
        return index != first && index != first + step;
      });
    }
    REQUIRE(values_of(part) == expected);
    // Blocks of 3 begin and end inside the runs.
    ints some(6);
    copy(indexed(part.as<int>(), ints{7, 1}, 3), some);
    REQUIRE(some ==
            ints{expected[21], expected[22], expected[23], expected[3], expected[4], expected[5]});
  }
  const stored_tensor& all = file.at("t");
  CHECK(values_of(all.select(0, 2)) == counting(2160, 4320));
  CHECK(all.select(0, 2).file().size() == 8640);
  CHECK(all.slice(1, 4, 0).select(0, 2).size() == 0);
  CHECK_THROWS_WITH(all.select(1, 2).file(), ContainsSubstring("gaps"));
  CHECK_THROWS_AS(all.select(0, 3), std::out_of_range);
  CHECK_THROWS_AS(all.slice(7, 0, 0), std::out_of_range);
  CHECK_THROWS_AS(all.slice(0, 1, 2, SIZE_MAX), std::out_of_range);
}

TEST_CASE("small tensors share blocks, aligned and without waste") {
  const temporary_folder folder;
  checkpoint_writer writer;
  for (int i = 10; i < 40; ++i) {
    const std::size_t count = i % 5 == 0 ? static_cast<std::size_t>(i) - 10 : 128;
    writer.add(std::to_string(i), {count}, counting(count, 1000 * i));
  }
  writer.save(folder.path("m"), {.max_shard_bytes = 4096});
  const checkpoint model{folder.path("m")};
  std::vector<stored_tensor> wanted{model.tensors().begin(), model.tensors().end()};
  wanted.push_back(model.at("11").slice(0, 0, 64));
  wanted.push_back(model.at("12").slice(0, 1, 64, 2));
  const auto loaded = load_tensors(wanted, host{});
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    ints values(loaded[i].size / sizeof(int));
    copy(loaded[i].bytes(), std::as_writable_bytes(std::span{values}));
    CHECK(values == values_of(wanted[i]));
    CHECK(loaded[i].offset % 256 == 0);
    CHECK(loaded[i].block == loaded[0].block);
  }
  CHECK(loaded[0].block->size() == 24 * 512 + 7 * 256);
}

TEST_CASE("a loader reports every mismatch, and writes nothing") {
  const temporary_folder folder;
  save_model(folder.path("m"), 2, 100);
  const checkpoint model{folder.path("m")};
  ints whole(4), part(2), other(4);
  tensor_loader loader{model};
  loader.add("5", {4}, whole);
  loader.add(model.at("0").slice(0, 1, 2, 2), {2}, part);
  tensor_loader wrong = loader;
  wrong.add("6", {4}, other);
  wrong.add("1", {2, 2}, other);
  wrong.add("2", tensor_type::f32, {4}, other);
  CHECK_THROWS_WITH(copy(wrong.batch()),
                    ContainsSubstring("\"6\" is not in the checkpoint\n"
                                      "  \"1\" is I32 [4], but its target is I32 [2, 2]\n"
                                      "  \"2\" is I32 [4], but its target is F32 [4]"));
  CHECK(whole == ints(4));
  copy(loader.batch());
  CHECK(whole == counting(4, 120));
  CHECK(part == ints{101, 103});
}

TEST_CASE("at every step of a save, and after a failure of any, a checkpoint is whole") {
  const std::size_t before = GENERATE(1U, 2U, 3U);
  const std::size_t after = GENERATE(1U, 2U);
  for (int failing = 0, steps = 1; failing <= steps; ++failing) {
    CAPTURE(before, after, failing);
    const temporary_folder folder;
    const std::string path = folder.path("m");
    save_model(path, before, 100);
    folder.write("m/config.json", "{}");
    const names old = all_in(path);
    std::set<int> seen;
    steps = 0;
    before_change = [&](long /*call*/) {
      seen.insert(model_in(path));
      return steps++ == failing ? EIO : 0;
    };
    const bool failed = detail::failure_of([&] { save_model(path, after, 200); }) != nullptr;
    before_change = nullptr;
    CHECK(!seen.contains(-1));
    const int now = model_in(path);
    CHECK((now == 200 || (failed && now == 100 && all_in(path) == old)));
    save_model(path, after, 300);
    CHECK(model_in(path) == 300);
    CHECK(all_in(path) ==
          (after == 1 ? names{"config.json", "model.safetensors"}
                      : names{"config.json", "model-00001-of-00002.safetensors",
                              "model-00002-of-00002.safetensors", "model.safetensors.index.json"}));
  }
}

TEST_CASE("a save over a checkpoint") {
  const temporary_folder folder;
  const std::string path = folder.path("m");
  const std::string shard = save_model(path, 2, 100).front();
  SECTION("works without hard links") {
    // The links before the index's rename name the drafts, which has tests of its own.
    before_change = [renamed = false](long call) mutable {
      renamed = renamed || call == SYS_renameat2;
      return renamed && call == SYS_linkat ? EPERM : 0;
    };
    const auto saved = save_model(path, 2, 200);
    before_change = nullptr;
    CHECK(saved.front() == path + "/model-00001-of-00002.new1.safetensors");
    CHECK(model_in(path) == 200);
    CHECK(all_in(path).size() == 3);
  }
  SECTION("leaves the old one if it is cancelled at the last moment") {
    checkpoint_writer writer;
    writer.add("a", {4}, counting(4));
    writer.add("b", {4}, counting(4));
    save_options options{.before_commit = [] { throw error{"cancelled"}; }};
    CHECK_THROWS_WITH(writer.save(shard, options), "cancelled");
    options.max_shard_bytes = GENERATE(16U, 32U);
    CHECK_THROWS_WITH(writer.save(path, options), "cancelled");
    CHECK(model_in(path) == 100);
    CHECK(all_in(path).size() == 3);
  }
  SECTION("leaves the old one if a source fails") {
    checkpoint_writer writer;
    writer.add("a", {4}, counting(4));
    writer.add("b", {4}, converted<int>(counting(4), [](int) -> int { throw error{"lost"}; }));
    CHECK_THROWS_WITH(writer.save(path, {.max_shard_bytes = 16}), "lost");
    CHECK_THROWS_WITH(writer.save(shard), "lost");
    CHECK(model_in(path) == 100);
    CHECK(all_in(path).size() == 3);
  }
  SECTION("may read from that checkpoint, and keeps its mode") {
    for (const auto& each : fs::directory_iterator{path}) fs::permissions(each, fs::perms{0640});
    const checkpoint old{path};
    checkpoint_writer writer;
    for (const auto& each : old.tensors()) writer.add(each.name(), each.type(), each.shape(), each);
    CHECK(writer.save(path, {.max_shard_bytes = 1, .sync = true}).size() == 6);
    CHECK(model_in(path) == 100);
    CHECK(values_of(old.at("1")) == counting(4, 104));
    for (const auto& each : fs::directory_iterator{path}) {
      CHECK(each.status().permissions() == fs::perms{0640});
    }
  }
  SECTION("does not write through links") {
    const std::string linked = folder.path("linked");
    fs::create_directory(linked);
    for (const std::string& name : all_in(path)) {
      fs::create_symlink(fs::path{path} / name, fs::path{linked} / name);
    }
    CHECK(model_in(linked) == 100);
    save_model(linked, 2, 200);
    CHECK(model_in(linked) == 200);
    CHECK(model_in(path) == 100);
  }
}

TEST_CASE("an index leads only into its folder, or to the blobs of a cache") {
  const temporary_folder folder;
  fs::create_directories(folder.path("snapshots/main/sub"));
  fs::create_directories(folder.path("blobs"));
  const std::string outside = save_model(folder.path("outside"), 1, 0).front();
  fs::copy(outside, folder.path("blobs/1f"));
  fs::copy(outside, folder.path("snapshots/main/sub/own"));
  fs::create_symlink("../../blobs/1f", folder.path("snapshots/main/cached"));
  fs::create_symlink(outside, folder.path("snapshots/main/link"));
  fs::create_directory_symlink(folder.path("outside"), folder.path("snapshots/main/door"));
  fs::create_symlink("../../blobs/2e", folder.path("snapshots/main/model.safetensors.index.json"));

  const auto with_shard = [&](const std::string& name, const std::string& tensor = "1") {
    folder.write("blobs/2e",
                 "\xEF\xBB\xBF{\"weight_map\":\r\n{\"" + tensor + "\":\"" + name + "\"}}");
    return folder.path("snapshots/main");
  };
  for (const char* name : {"cached", "sub/own", "./sub//own"}) {
    const checkpoint opened{with_shard(name)};
    CHECK(opened.tensors().size() == 1);
    CHECK(values_of(opened.at("1")) == counting(4, 4));
  }
  for (const std::string& name :
       names{outside, "../../outside/model.safetensors", "sub/../cached", "", "cached\\u0000"}) {
    CHECK_THAT(refusal_of(with_shard(name)), ContainsSubstring("inside the index's folder"));
  }
  for (const char* name : {"link", "door/model.safetensors"}) {
    CHECK_THAT(refusal_of(with_shard(name)), ContainsSubstring("outside its folder"));
  }
  CHECK_THAT(refusal_of(with_shard("cached", "9")), ContainsSubstring("lacks 1 of the tensors"));
  CHECK_THAT(refusal_of<file_error>(with_shard("gone")), ContainsSubstring("gone', which its"));
}

TEST_CASE("a folder stands for its one checkpoint") {
  const temporary_folder folder;
  const std::string path = folder.path("m");
  const auto shards = save_model(path, 2, 0);
  folder.write("m/._other.safetensors.index.json", "");
  fs::rename(path + "/model.safetensors.index.json", path + "/unet.safetensors.index.json");
  CHECK(model_in(path) == 0);
  fs::remove(path + "/unet.safetensors.index.json");
  fs::remove(shards[1]);
  CHECK_THAT(refusal_of(path), ContainsSubstring("but no index"));
  fs::rename(shards[0], path + "/A.SafeTensors");
  CHECK(checkpoint{path}.tensors().size() == 3);
  folder.write("m/b.safetensors", "");
  CHECK_THAT(refusal_of(path), ContainsSubstring("several checkpoints"));
  folder.write("pytorch_model.bin", "");
  CHECK_THAT(refusal_of<file_error>(folder.path("")), ContainsSubstring("of another format"));
}

TEST_CASE("a file that is something else is named") {
  using namespace std::string_literals;
  const std::string header = R"({"w":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}})";
  const std::pair<std::string, const char*> cases[]{
      {"", "empty"},
      {"version https://git-lfs.github.com/spec/v1\r\nsize 9\r\n", "git-lfs pointer"},
      {"\xEF\xBB\xBF\n<!DOCTYPE html>", "web page"},
      {"PK\3\4\0\0\x08\x08\0\0"s, "zip archive"},
      {"\x80\2\x8a\nl\xfc\x9c\x46\xf9 j", "pickle"},
      {"GGUF\3\0\0\0\0\0"s, "GGUF"},
      {"Entry not found\n", "text, which begins \"Entry not found\""},
      {std::string(4096, '\0'), "all zeros"},
      {R"({"weight_map": {}})", "must end in .json"},
      {with_length(header).substr(0, 30), "truncated"},
      {with_length(header, "abc"), "truncated"},
      {with_length(header + "\0\0\0"s, "abcd"), "padded with zero bytes from its byte 53"},
      {with_length(R"({"w":{},"w":{}})"), "\"w\" is in the header twice"},
      {with_length(R"({"w":{"shape":[],"shape":[]}})"), "has the key \"shape\" twice"},
      {with_length(R"({"__metadata__":{},"__metadata__":{}})"), "twice"},
      {with_length(R"({"__metadata__":3})"), "__metadata__ is not a JSON object"},
      {with_length(R"({"w":{"dtype":"U8","shape":[[1],1]}})"), "as its shape"},
      {with_length(R"({"w":{"dtype":["U8"],"x":{"dtype":"U8"}}})"), "has no dtype"},
      {with_length("{\"w\":" + std::string(100, '[')), "nested"},
  };
  const temporary_folder folder;
  for (const auto& [contents, words] : cases) {
    folder.write("f", contents);
    CHECK_THAT(refusal_of(folder.path("f")), ContainsSubstring(words));
  }
  // This header's length begins like a pickle.
  folder.write("f", with_length(header + std::string(0x280 - header.size(), ' '), "abcd"));
  CHECK(checkpoint{folder.path("f")}.at("w").size() == 4);
  folder.write("f", with_length(R"({"w":{"more":{"shape":[9]},"data_offsets":[0,1],"shape":[],)"
                                R"("dtype":"U8"},"__metadata__":{"n":[1,null],"s":""}})",
                                "a"));
  CHECK(checkpoint{folder.path("f")}.metadata() ==
        std::map<std::string, std::string>{{"n", "[1,null]"}, {"s", ""}});
  folder.write("f", with_length(R"({"__metadata__":null})"));
  CHECK(checkpoint{folder.path("f")}.metadata().empty());
  folder.write("f.json", cases[1].first);
  CHECK_THAT(refusal_of(folder.path("f.json")), ContainsSubstring("git-lfs pointer"));
}

TEST_CASE("the mapped route is not chosen with many cores, nor for a small or uncached file") {
  const temporary_folder folder;
  const std::vector paths{folder.path("f")};
  const auto reason_with = [&](std::size_t cpus) {
    const auto [route, reason] = detail::choose_checkpoint_route(paths, cpus);
    CHECK(route == file_route::cached);
    return std::string{reason};
  };
  folder.write("f", "small");
  CHECK_THAT(reason_with(1), ContainsSubstring("under 256 MiB"));
  fs::resize_file(paths[0], 300 << 20);
  CHECK_THAT(reason_with(1), ContainsSubstring("not in the page cache"));
  CHECK_THAT(reason_with(16), ContainsSubstring("enough cores"));
}

#ifdef SEAM_WITH_STANDIN_CUDA

TEST_CASE("a device saves shards, and takes whole tensors from the page cache") {
  const cuda_device_rig rig;
  const temporary_folder folder;
  const ints values = counting(1 << 19);
  buffer<int, cuda_device> data{from_range, values, rig.policy};
  checkpoint_writer writer;
  writer.add("a", {512, 1024}, data);
  writer.add("b", {512, 1024}, data);
  writer.save(folder.path("m"), {.max_shard_bytes = 1});
  const checkpoint model{folder.path("m"), {.route = file_route::mapped}};
  const stored_tensor& whole = model.at("b");
  while (std::string{route_of(whole.as<int>(), data).reason}.find("just") != std::string::npos) {
    std::this_thread::sleep_for(std::chrono::milliseconds{5});
  }
  CHECK(route_of(whole.as<int>(), data).route == copy_route::direct);
  CHECK(route_of(whole.slice(0, 1, 511).as<int>(), data).route == copy_route::staged);
  const std::vector wanted{whole, whole.slice(1, 5, 1000), model.at("a")};
  const auto loaded = load_tensors(wanted, rig.policy);
  CHECK(values_of(whole) == values);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    ints back(loaded[i].size / sizeof(int));
    copy(loaded[i].bytes(), std::as_writable_bytes(std::span{back}));
    CHECK(back == values_of(wanted[i]));
  }
}

#endif

}  // namespace seam::test::checkpoints
