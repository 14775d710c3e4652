#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <variant>
#include <vector>

#include <seam/runtime/graph.hpp>

#include "support/testing.hpp"
#include "transfer/arrays.hpp"
#include "transfer/stored_array.hpp"

namespace seam::test::transfers {

/// The same rig under all three adaptors.
template <class Rig>
using under_adaptors = adapted<adapted<adapted<Rig, pool>, checked>, tracked>;

/// The arrays on a rig's policy.
template <class Rig>
class arrays_of final : public arrays {
  using B = policy_t<Rig>;

 public:
  void replace(std::size_t array, holder of, const std::vector<int>& values) override {
    stored_.at(array).emplace(of, values, rig_for(of).policy);
  }

  std::vector<int> inspect(std::size_t array) override { return at(array).inspect(); }

  void copy(const place& from, const place& to) override {
    with_ends(from, to, [](auto& source, auto& target) { seam::copy(source, target); });
  }

  pending_copy copy_async(const place& from, const place& to) override {
    pending_copy started;
    with_ends(from, to,
              [&](auto& source, auto& target) { started = seam::copy_async(source, target); });
    return started;
  }

  void add_to_batch(copy_batch& batch, const place& from, const place& to,
                    const action& then) override {
    with_erased_ends(from, to, [&](auto& source, auto& target) {
      batch.add(source, target);
      then();
    });
  }

  std::vector<int> read(const place& from) override {
    std::vector<int> values(from.size());
    with_end<const int>(from, [&](auto&& source) { seam::copy(source, values); });
    return values;
  }

  void write(const std::vector<int>& values, const place& to) override {
    with_end<int>(to, [&](auto&& target) { seam::copy(values, target); });
  }

  void fill(const place& to, int value) override {
    with_end<int>(to, [value](auto&& target) {
      if constexpr (requires { seam::fill(target, value); }) {
        seam::fill(target, value);
      } else {
        throw std::logic_error{"only a buffer or a loan can be filled"};
      }
    });
  }

  void sync(std::size_t file) override { at(file).file.value().sync(); }
  void close(std::size_t file) override { at(file).file.value().close(); }

  bool splittable() const override { return splittable_backend<B>; }

  void add(const place& slice, int amount, const action& meanwhile) override {
    if (slice.as == form::indexed) return add_to_blocks(slice, amount, meanwhile);
    stored_array<B>& stored = at(slice.array);
    const auto loan = stored.container
                          ? lend(*stored.container, read_write, slice.first(), slice.size())
                          : lend(stored.on_device.value(), read_write, slice.first(), slice.size());
    meanwhile();
    rig_for(stored.of).add(loan, loan, amount);
  }

  action capture_add([[maybe_unused]] const place& slice, [[maybe_unused]] int amount) override {
    if constexpr (graph_backend<B>) {
      const auto recorded =
          std::make_shared<graph<B>>(capture(rig_.policy, [&] { add(slice, amount, [] {}); }));
      return [recorded] { recorded->launch(); };
    } else {
      return {};
    }
  }

  void map(const place& slice, bool asynchronous, const action& meanwhile,
           const std::function<void(std::span<int>)>& use) override {
    const auto map_of = [&](auto& data) {
      if (!asynchronous) {
        auto mapped = data.map(read_write, slice.first(), slice.size());
        meanwhile();
        return mapped;
      }
      auto pending = data.map_async(read_write, slice.first(), slice.size());
      meanwhile();
      return pending.get();
    };
    stored_array<B>& stored = at(slice.array);
    auto mapped = stored.on_host ? map_of(*stored.on_host) : map_of(stored.on_device.value());
    use(mapped);
  }

  action hold() override {
    if constexpr (has_queue<Rig>) {
      return rig_.hold();
    } else {
      return [] {};
    }
  }

 private:
  stored_array<B>& at(std::size_t array) { return stored_.at(array).value(); }
  Rig& rig_for(holder of) { return of == holder::other_buffer ? other_ : rig_; }

  void add_to_blocks(const place& part, int amount, const action& meanwhile) {
    stored_array<B>& stored = at(part.array);
    const auto loan = stored.template lend_blocks<int>(part);
    meanwhile();
    for (const std::size_t block : part.blocks) {
      // A rig's kernel takes all of a `device_span`, so it is given one that holds no claim.
      const auto slice = loan.slice(block * part.block_length(), part.block_length());
      const auto one = detail::internals::make<device_span<int, B>>(
          detail::guard{}, detail::internals::of(slice), false);
      rig_for(stored.of).add(one, one, amount);
    }
  }

  template <class T, class Use>
  void with_end(const place& part, const Use& use) {
    stored_array<B>& stored = at(part.array);
    if (stored.is_plain(part)) return stored.template with_plain_end<T>(part, use);
    const auto held = stored.template end_at<T>(part);
    std::visit(use, held.end.value());
  }

  template <class Use>
  void with_erased_ends(const place& from, const place& to, const Use& use) {
    const auto source = at(from.array).template end_at<const int>(from);
    const auto target = at(to.array).template end_at<int>(to);
    std::visit(use, source.end.value(), target.end.value());
  }

  /// Two plain ends keep their types. To do that for all would double the time to compile.
  template <class Use>
  void with_ends(const place& from, const place& to, const Use& use) {
    if (!at(from.array).is_plain(from) || !at(to.array).is_plain(to)) {
      return with_erased_ends(from, to, use);
    }
    at(from.array).template with_plain_end<const int>(from, [&](auto&& source) {
      this->at(to.array).template with_plain_end<int>(to,
                                                      [&](auto&& target) { use(source, target); });
    });
  }

  Rig rig_;
  Rig other_;
  std::array<std::optional<stored_array<B>>, most> stored_;
};

}  // namespace seam::test::transfers
