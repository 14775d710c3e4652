// The model test's steps that succeed, and its loop over seeds.
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iterator>

#include <catch2/catch_test_macros.hpp>

#include "transfer/model_run.hpp"

namespace seam::test::transfers {

void model_run::run(std::size_t steps) {
  for (std::size_t array = 0; array < arrays::most; ++array) {
    real_.replace(array, model_[array].of, model_[array].values);
  }
  for (std::size_t step = 0; step < steps; ++step) any_step();
  model_.note("wait_all");
  wait_all(pending_);
  for (std::size_t array = 0; array < model_state::healthy; ++array) {
    model_.note("inspect", {model_.all_of(array)});
    expect_equal(real_.inspect(array), model_[array].values);
  }
  const std::string reports = reported_errors::take();
  if (!reports.empty()) throw std::logic_error{"the error handler was told: " + reports};
}

void model_run::any_step() {
  switch (model_.below(29)) {
    case 0:
    case 1:
      return copy(false);
    case 2:
    case 3:
      return read();
    case 4:
      return fill();
    case 5:
    case 6:
      return launch_kernel();
    case 7:
      return map(model_.one_in(2));
    case 8:
      return free();
    case 9:
      return sync();
    case 10:
      return capture();
    case 11:
      return stall_queue();
    case 12:
      return wait();
    case 13:
      return model_.one_in(4) ? fail_to_write() : fail_to_read();
    case 14:
    case 15:
      return model_.one_in(5) ? fail_in_batch() : batch();
    case 16:
      return move_blocks();
    case 17:
    case 18:
      return swap_beside_kernel();
    default:
      return copy(true);
  }
}

std::optional<model_run::copy_ends> model_run::any_copy() {
  const std::size_t source = model_.any_array();
  const std::size_t target = model_.any_array();
  const place from = model_.any_source(source, model_.any_extents(source, target));
  const place to = model_.any_target(target, from);
  // Blocks of a converted array count as all of that array.
  const bool whole =
      model_[source].of == holder::doubles && (from.as == form::indexed || to.as == form::indexed);
  const bool apart = !whole && (from.end() <= to.first() || to.end() <= from.first());
  if (source == target && (from.is_lent() || to.is_lent() || !apart)) return std::nullopt;
  return copy_ends{from, to};
}

void model_run::copy(bool asynchronous) {
  if (const auto ends = any_copy()) copy(ends->from, ends->to, asynchronous);
}

void model_run::copy(const place& from, const place& to, bool asynchronous) {
  model_.note(asynchronous ? "copy_async" : "copy", {from, to});
  if (asynchronous) {
    pending_.push_back(real_.copy_async(from, to));
  } else {
    real_.copy(from, to);
  }
  model_.store(to, model_.values_at(from));
}

void model_run::read() {
  const std::size_t array = model_.any_array();
  const place part = model_.any_source(array, model_.any_extents(array, array));
  model_.note("read", {part});
  expect_equal(real_.read(part), model_.values_at(part));
}

void model_run::fill() {
  const place part = model_.any_place(model_.any_array(is_buffer).value());
  const int value = model_.any_value();
  model_.note("fill", {part});
  real_.fill(part, value);
  model_.store(part, std::vector<int>(part.size(), value));
}

void model_run::launch_kernel() {
  const place slice = model_.any_slice(model_.any_array(is_lendable).value());
  model_.note("lend", {slice});
  real_.add(slice, 3, [&] {
    work_beside(slice.array);
    model_.note("kernel", {slice});
  });
  model_.add(slice, 3);
}

void model_run::map(bool asynchronous) {
  const place slice = model_.any_slice(model_.any_array(is_buffer).value());
  model_.note(asynchronous ? "map_async" : "map", {slice});
  const auto compare_and_change = [&](std::span<int> mapped) {
    model_.note("use the map", {slice});
    expect_equal(contents(mapped), model_.values_at(slice));
    mapped.front() = model_.any_value();
    mapped.back() = model_.any_value();
    model_.store(slice, contents(mapped));
  };
  real_.map(slice, asynchronous, [&] { work_beside(slice.array); }, compare_and_change);
}

void model_run::free() {
  // Plain memory and a source must outlive their copies. Everything else may go at any time.
  const auto may_go = [](holder of) {
    return of != holder::vector && of != holder::doubles && of != holder::source;
  };
  const std::size_t array = model_.any_array(may_go).value();
  if (is_file(model_[array].of) && model_.one_in(2)) {
    model_.note("close", {model_.all_of(array)});
    real_.close(array);
    expect_equal(real_.inspect(array), model_[array].values);
  }
  model_.note("free", {model_.all_of(array)});
  count_into(model_[array].values, model_.any_value());
  real_.replace(array, model_[array].of, model_[array].values);
}

void model_run::sync() {
  const auto file = model_.any_array(is_file);
  if (!file) return;
  model_.note("sync", {model_.all_of(*file)});
  real_.sync(*file);
  expect_equal(real_.inspect(*file), model_[*file].values);
}

void model_run::capture() {
  const place slice =
      model_.any_slice(model_.any_array([](holder of) { return of == holder::buffer; }).value());
  // A capture cannot wait for the buffer's own copies, so a map ends those. All others go on.
  model_.note("map, then capture", {slice});
  real_.map(model_.all_of(slice.array), false, [] {}, [](std::span<int> /*mapped*/) {});
  work_beside(slice.array);
  const arrays::action launch = real_.capture_add(slice, 5);
  for (int launches = 0; launches < 2; ++launches) {
    copy(true);
    if (!launch) continue;
    model_.note("launch the graph", {slice});
    launch();
    model_.add(slice, 5);
  }
}

void model_run::stall_queue() {
  // Copies pile up behind the stall. It ends by itself, since the next steps may block.
  model_.note("stall");
  stall_.reset();
  stall_.emplace(real_.hold(), std::chrono::milliseconds{3});
}

void model_run::wait() {
  if (pending_.empty()) return;
  const std::size_t index = model_.below(pending_.size());
  model_.note("wait for pending copy " + std::to_string(index));
  const auto chosen = pending_.begin() + static_cast<std::ptrdiff_t>(index);
  if (model_.one_in(2)) chosen->wait();
  pending_.erase(chosen);
}

void model_run::work_beside(std::size_t array) {
  model_[array].set_aside = true;
  for (std::size_t left = model_.below(3); left > 0; --left) copy(!model_.one_in(4));
  model_[array].set_aside = false;
}

void check_against_model(arrays& under_test) {
  const auto setting = [](const char* name, std::uint64_t otherwise) -> std::uint64_t {
    const char* const text = std::getenv(name);
    return text == nullptr ? otherwise : std::stoull(text);
  };
  const std::uint64_t first = setting("SEAM_MODEL_SEED", 1);
  const std::uint64_t seeds = setting("SEAM_MODEL_SEEDS", 8);
  const std::uint64_t steps = setting("SEAM_MODEL_STEPS", 150);
  const reported_errors reported;
  for (std::uint64_t seed = first; seed != first + seeds; ++seed) {
    // Printed at once, so that it is known after a crash or a hang too.
    std::printf("SEAM_MODEL_SEED=%s\n", std::to_string(seed).c_str());
    std::fflush(stdout);
    model_run one{under_test, seed};
    try {
      one.run(steps);
    } catch (const std::exception& failure) {
      FAIL("seed " << seed << one.history() << "\nfailed: " << failure.what());
    }
    SUCCEED();
  }
}

}  // namespace seam::test::transfers
