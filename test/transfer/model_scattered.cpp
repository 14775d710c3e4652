// The model test's steps with several copies in one batch, or several sets of blocks in one array.
#include <cstddef>
#include <vector>

#include "transfer/model_run.hpp"

namespace seam::test::transfers {

void model_run::batch() {
  const std::optional<copy_ends> first = any_copy();
  if (!first) return;
  copy_batch copies;
  std::vector<copy_ends> entries{*first};
  const auto add_more_and_run = [&] {
    for (std::size_t left = model_.below(6); left > 0; --left) {
      std::optional<copy_ends> next = any_copy();
      if (!next) continue;
      next->from.through = next->to.through = lent::no;
      model_.note("add to the batch", {next->from, next->to});
      real_.add_to_batch(copies, next->from, next->to, [] {});
      entries.push_back(*next);
    }
    // The entries often share bytes, so a second run has other results than the first.
    for (std::size_t runs = model_.one_in(4) ? 2 : 1; runs > 0; --runs) {
      const bool asynchronous = !model_.one_in(4);
      model_.note(asynchronous ? "copy_async of the batch" : "copy of the batch");
      asynchronous ? pending_.push_back(seam::copy_async(copies)) : seam::copy(copies);
      for (const copy_ends& each : entries) model_.store(each.to, model_.values_at(each.from));
    }
  };
  // Only the first entry may go through loans. They last until the batch has been started.
  for (const place& end : {first->from, first->to}) model_[end.array].set_aside = end.is_lent();
  model_.note("begin a batch", {first->from, first->to});
  real_.add_to_batch(copies, first->from, first->to, add_more_and_run);
  for (const place& end : {first->from, first->to}) model_[end.array].set_aside = false;
}

void model_run::move_blocks() {
  // Converted ends of one array are refused if they interleave, even with no element in common.
  const std::size_t array =
      model_.any_array([](holder of) { return of != holder::doubles; }).value();
  const std::vector<place> parts = model_.blocks_apart(array, 2, 1 + model_.below(5));
  copy(parts[0], parts[1], !model_.one_in(4));
}

void model_run::swap_beside_kernel() {
  const std::size_t cache = model_.any_array(is_lendable).value();
  const std::vector<place> parts = model_.blocks_apart(cache, 3, 1 + model_.below(5));
  const place& live = parts[0];
  const auto swap_others = [&] {
    for (std::size_t left = model_.below(4); left > 0; --left) {
      const place& other = parts[1 + model_.below(2)];
      const std::size_t store = model_.any_array([](holder of) { return !is_source(of); }).value();
      const place stored = model_.any_target(store, other);
      const bool asynchronous = !model_.one_in(4);
      model_.one_in(2) ? copy(other, stored, asynchronous) : copy(stored, other, asynchronous);
    }
  };
  model_[cache].set_aside = true;
  swap_others();
  model_.note("lend", {live});
  real_.add(live, 7, [&] {
    if (real_.splittable()) swap_others();
    model_.note("kernel", {live});
  });
  model_.add(live, 7);
  swap_others();
  model_[cache].set_aside = false;
}

}  // namespace seam::test::transfers
