#pragma once

// The order of streams across DLPack. A second rig plays the other library.
#include <optional>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "foreign_tensor.hpp"
#include "support/testing.hpp"

namespace seam::test {

inline device_view<int> view_of(const consumed_tensor& tensor) {
  return {static_cast<int*>(tensor->dl_tensor.data),
          static_cast<std::size_t>(tensor->dl_tensor.shape[0])};
}

/// What a kernel of `reader` finds in the tensor, to be mapped later.
template <class Rig>
void read_into(Rig& reader, const consumed_tensor& tensor, buffer<int, policy_t<Rig>>& result) {
  const auto loan = lend(result, overwrite);
  reader.add(loan, view_of(tensor), 0);
}

template <class Rig, class Other>
void a_consumer_follows_the_buffers_work(DLDeviceType device) {
  Rig rig;
  Other consumer;
  auto seen = counting_buffer(256, consumer.policy);
  add_to(consumer, seen, 0);  // A kernel's first launch may wait for every stream.
  for (const bool names_stream : {true, false}) {
    auto data = counting_buffer(256, rig.policy);
    std::optional<stall> queue;
    names_stream ? queue.emplace(rig.hold()) : queue.emplace(rig.hold(), stall::briefly);
    add_to(rig, data, 5);
    dlpack_options<queue_of<policy_t<Rig>>> options;
    if (names_stream) options.consumer = consumer.policy.queue();
    const consumed_tensor tensor{to_dlpack(std::move(data), {256}, options)};
    CHECK(queue->stalled() == names_stream);
    CHECK(tensor->dl_tensor.device.device_type == device);
    read_into(consumer, tensor, seen);
    queue.reset();
    CHECK(contents(seen) == counting(256, 5));
  }
}

template <class Rig>
void pooled_memory_is_kept_for_the_consumers_work() {
  adapted<Rig, pool> rig;
  Rig consumer;
  auto seen = counting_buffer(256, consumer.policy);
  add_to(consumer, seen, 0);
  consumed_tensor tensor{
      to_dlpack(counting_buffer(256, rig.policy), {256}, {.consumer = consumer.policy.queue()})};
  const void* const address = tensor->dl_tensor.data;
  const stall queue{consumer.hold(), stall::briefly};
  read_into(consumer, tensor, seen);
  tensor.reset();
  buffer<int, policy_t<decltype(rig)>> next{256, rig.policy};
  REQUIRE(lend(next, read_only).data() == address);
  seam::fill(next, -1);
  rig.policy.finish();
  CHECK(contents(seen) == counting(256));
}

/// The consumer names no stream, and drops the tensor with a kernel pending, as PyTorch does.
template <class Rig, class Other>
void memory_is_kept_for_an_unknown_stream() {
  Rig rig;
  Other consumer;
  auto seen = counting_buffer(256, consumer.policy);
  add_to(consumer, seen, 0);
  consumed_tensor tensor{to_dlpack(counting_buffer(256, rig.policy), {256})};
  const stall queue{consumer.hold(), stall::briefly};
  read_into(consumer, tensor, seen);
  tensor.reset();
  CHECK(!queue.stalled());
  buffer<int, policy_t<Rig>> next{256, rig.policy};
  seam::fill(next, -1);
  rig.policy.finish();
  CHECK(contents(seen) == counting(256));
}

/// `Resident` is a policy that has channels. One counts as running once its end is given out.
template <class Rig, class Resident>
void tensors_beside_a_channel() {
  adapted<Rig, pool> rig;
  const auto address_of_next = [&] {
    buffer<int, policy_t<decltype(rig)>> next{256, rig.policy};
    return static_cast<const void*>(lend(next, read_only).data());
  };
  consumed_tensor earlier{to_dlpack(counting_buffer(256, rig.policy), {256})};
  const void* const address = earlier->dl_tensor.data;
  auto data = counting_buffer(1024, rig.policy);
  {
    channel<int, int, Resident> line{Resident::on_device(0), 1};
    static_cast<void>(line.device_end());
    earlier.reset();
    CHECK(address_of_next() != address);
    // NOLINTBEGIN(bugprone-use-after-move)
    CHECK_THROWS_AS(to_dlpack(std::move(data), {1024}), unsupported);
    CHECK(contents(data) == counting(1024));
    const consumed_tensor named{
        to_dlpack(std::move(data), {1024}, {.consumer = rig.policy.queue()})};
    // NOLINTEND(bugprone-use-after-move)
  }
  CHECK(address_of_next() == address);
}

template <class Rig>
void a_deleter_leaves_a_capture_whole() {
  adapted<Rig, pool> rig;
  Rig other;
  auto data = counting_buffer(256, other.policy);
  add_to(other, data, 0);
  consumed_tensor tensor{to_dlpack(counting_buffer(256, rig.policy), {256})};
  const reported_errors reported;
  auto step = capture(other.policy, [&] {
    add_to(other, data, 1);
    tensor.reset();
  });
  step.launch();
  CHECK(contents(data) == counting(256, 1));
  CHECK(reported_errors::take().empty());
}

template <class Rig>
void an_import_follows_its_producer_and_outlasts_its_work() {
  Rig rig;
  Rig producer;
  auto memory = counting_buffer(256, producer.policy);
  add_to(producer, memory, 0);
  const auto theirs = lend(memory, read_write);
  foreign_tensor tensor{theirs.data(), {256}, dlpack_device(producer.policy)};
  {
    const stall producing{producer.hold(), stall::briefly};
    producer.add(theirs, theirs, 1);
    std::optional data{from_dlpack<int>(&tensor, rig.policy, producer.policy.queue())};
    CHECK(contents(*data) == counting(256, 1));
    const stall working{rig.hold(), stall::briefly};
    add_to(rig, *data, 1);
    data.reset();
    CHECK(!working.stalled());
    CHECK(tensor.deleted == 1);
  }
  std::vector<int> result(256);
  seam::copy(theirs, result);
  CHECK(result == counting(256, 2));
}

template <class Rig>
void another_devices_tensor_is_refused() {
  const Rig rig;
  std::vector<int> values(4);
  foreign_tensor tensor{values.data(), {4}, dlpack_device(rig.policy)};
  CHECK_THROWS_AS(from_dlpack<int>(&tensor, rig.policy), std::invalid_argument);  // Mislabelled.
  const consumed_tensor real{to_dlpack(counting_buffer(4, rig.policy), {4})};
  tensor.dl_tensor.data = real->dl_tensor.data;
  ++tensor.dl_tensor.device.device_id;
  CHECK_THROWS_AS(from_dlpack<int>(&tensor, rig.policy), std::invalid_argument);
  CHECK(tensor.deleted == 0);
}

}  // namespace seam::test
