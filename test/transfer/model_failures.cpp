// The model test's steps that fail. Each failure must be reported exactly once, and must spoil
// only the bytes that its copy, or a copy that follows it, was to write.
#include <algorithm>
#include <exception>
#include <string_view>

#include "transfer/model_run.hpp"

namespace seam::test::transfers {
namespace model_failures {

bool is_injected(std::string_view message) {
  return message.find("injected") != std::string_view::npos;
}

void expect_failure(const arrays::action& step) {
  try {
    step();
  } catch (const error& failure) {
    if (is_injected(failure.what())) return;
    throw;
  }
  throw std::logic_error{"the injected failure was not thrown"};
}

}  // namespace model_failures

using model_failures::expect_failure;

void model_run::fail_to_read() {
  const std::size_t source = model_state::healthy + model_.below(2);
  const std::size_t target = model_.any_array();
  const place from = model_.any_source(source, model_.any_extents(source, target));
  const place to = model_.any_target(target, from);
  if (model_.one_in(4)) {
    model_.note("failing copy", {from, to});
    expect_failure([&] { real_.copy(from, to); });
  } else if (to.is_lent()) {
    // The loan's next kernel must not run on a failed read, so the call itself may throw.
    model_.note("failing copy_async", {from, to});
    expect_failure([&] { real_.copy_async(from, to).wait(); });
  } else {
    model_.note("failing copy_async", {from, to});
    pending_copy failed = real_.copy_async(from, to);
    meet_failure(failed, to);
  }
  repair(to);
}

void model_run::fail_in_batch() {
  const std::size_t source = model_state::healthy + model_.below(2);
  const std::size_t target = model_.any_array();
  const place from = model_.any_source(source, model_.any_extents(source, target));
  const copy_ends failing{from, model_.any_target(target, from)};
  // A copy between other arrays, before or after the one that fails, must still take effect.
  model_[target].set_aside = true;
  const std::optional<copy_ends> sound = any_copy();
  model_[target].set_aside = false;
  std::vector<copy_ends> entries{failing};
  if (sound) entries.insert(model_.one_in(2) ? entries.begin() : entries.end(), *sound);

  copy_batch copies;
  for (copy_ends& each : entries) {
    each.from.through = each.to.through = lent::no;
    model_.note("add to a batch", {each.from, each.to});
    real_.add_to_batch(copies, each.from, each.to, [] {});
  }
  model_.note("failing batch");
  expect_failure([&] { seam::copy(copies); });
  copies.clear();
  repair(failing.to);
  if (!sound) return;
  model_.store(sound->to, model_.values_at(sound->from));
  model_.note("read", {sound->to});
  expect_equal(real_.read(sound->to), model_.values_at(sound->to));
}

void model_run::meet_failure(pending_copy& failed, const place& spoiled) {
  // A second copy takes the spoiled elements further, so it must fail too.
  model_[spoiled.array].set_aside = true;
  const std::size_t next = model_.any_array();
  const bool fits = !is_source(model_[next].of) || model_[next].extents == spoiled.shape.part;
  std::optional<place> further;
  pending_copy follower;
  if (fits && model_.one_in(2)) {
    further = model_.any_target(next, spoiled);
    further->through = lent::no;
    model_.note("following copy_async", {spoiled, *further});
    follower = real_.copy_async(spoiled, *further);
  }
  work_beside(next);
  model_[spoiled.array].set_aside = false;

  const auto end_follower = [&] {
    if (!follower.valid()) return;
    model_.note("wait for the follower");
    expect_failure([&] { follower.wait(); });
    follower = {};
  };
  if (model_.one_in(2)) end_follower();
  if (model_.one_in(2)) {
    expect_failure([&] { use_blocking(spoiled); });
    model_.note("wait after the failure was thrown");
    failed.wait();
  } else if (model_.one_in(2)) {
    model_.note("wait for the failed copy");
    expect_failure([&] { failed.wait(); });
  } else {
    model_.note("drop the failed copy");
    failed = {};
    const std::string reports = reported_errors::take();
    if (!model_failures::is_injected(reports) ||
        std::count(reports.begin(), reports.end(), '\n') != 1) {
      throw std::logic_error{"the error handler was not told once, but: " + reports};
    }
  }
  end_follower();
  if (further) repair(*further);
}

void model_run::repair(const place& spoiled) {
  model_.note("repair", {spoiled});
  real_.write(model_.values_at(spoiled), spoiled);
  const model_array& array = model_[spoiled.array];
  if (!is_file(array.of)) return;
  // A file that a copy has failed to write is never taken for complete.
  expect_failure([&] { real_.close(spoiled.array); });
  expect_equal(real_.inspect(spoiled.array), array.values);
  real_.replace(spoiled.array, array.of, array.values);
}

void model_run::use_blocking(const place& part) {
  const holder of = model_[part.array].of;
  const place all = model_.all_of(part.array);
  if (is_lendable(of) && model_.one_in(3)) {
    model_.note("lend", {all});
    real_.add(all, 0, [] {});
  } else if (is_buffer(of) && model_.one_in(3)) {
    model_.note("map", {all});
    real_.map(all, false, [] {}, [](std::span<int> /*mapped*/) {});
  } else if (is_buffer(of) && model_.one_in(3)) {
    model_.note("fill", {part});
    real_.fill(part, 0);
  } else if (is_file(of) && model_.one_in(2)) {
    model_.note("sync", {all});
    real_.sync(part.array);
  } else if (model_.one_in(2)) {
    model_.note("write", {part});
    real_.write(model_.values_at(part), part);
  } else {
    model_.note("read", {part});
    static_cast<void>(real_.read(part));
  }
}

void model_run::fail_to_write() {
  const std::size_t broken = model_state::healthy;
  const place from = model_.any_source(model_.any_array(), model_[broken].extents);
  const place to = model_.any_target(broken, from);
  const bool asynchronous = !model_.one_in(4);
  model_.note(asynchronous ? "failing copy_async" : "failing copy", {from, to});
  expect_failure([&] { asynchronous ? real_.copy_async(from, to).wait() : real_.copy(from, to); });
}

}  // namespace seam::test::transfers
