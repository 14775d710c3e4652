// `copy_batch`, on policies that need no SDK.
#include <filesystem>
#include <stdexcept>
#include <vector>

#include "support/temporary_folder.hpp"
#include "support/worker_rig.hpp"
#include "transfer/memory_source.hpp"
#include "transfer/scattered_cases.hpp"

namespace seam::test::transfers::batches {

TEST_CASE("a batch copies ranges of a file into many buffers, again and again", "[batch]") {
  const temporary_folder folder;
  const worker_rig rig;
  seam::copy(counting(100'000), file_array<int>::create(folder.path("a"), 100'000));
  std::vector<buffer<int, policy_t<worker_rig<>>>> tensors;
  copy_batch batch;
  for (std::size_t i = 0; i < 40; ++i) {
    // The vector moves its buffers as it grows, and the file's handle is a temporary.
    tensors.emplace_back(i * i, rig.policy);
    batch.add(file_array<const int>{folder.path("a")}.slice(1000 * i, i * i), tensors.back());
  }
  CHECK(batch.size() == 39);
  seam::copy(batch);
  for (auto& each : tensors) seam::fill(each, -1);
  const pending_copy all = copy_async(batch);
  batch.clear();
  CHECK(all.valid());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    check_same(contents(tensors[i]), counting(i * i, static_cast<int>(1000 * i)));
  }
  CHECK(all.ready());
  CHECK_FALSE(copy_async(batch).valid());
}

TEST_CASE("the copies of a batch take effect in the order in which they were added", "[batch]") {
  const worker_rig rig;
  auto data = counting_buffer(4, rig.policy);
  std::vector<int> before(4);
  std::vector<int> after(4);
  copy_batch batch;
  batch.add(data, before);
  batch.add(counting(4, 10), data);
  batch.add(counting(2, 20), indexed(data, std::vector{3, 1}));
  batch.add(data, after);
  seam::copy(batch);
  CHECK(before == counting(4));
  CHECK(after == std::vector{10, 21, 12, 20});
}

TEST_CASE("a batch that is refused moves nothing", "[batch]") {
  auto first = counting_buffer(4, host{});
  auto second = counting_buffer(4, host{});
  auto container = counting_vector(4, host{});
  copy_batch batch;
  batch.add(counting(4, 10), first);
  CHECK_THROWS_AS(batch.add(counting(3), second), std::invalid_argument);
  CHECK_THROWS_AS(batch.add(second.slice(0, 2), second.slice(1, 2)), std::invalid_argument);
  CHECK(batch.size() == 1);
  batch.add(container, second);
  {
    const auto mapped = second.map(read_only);
    CHECK_THROWS_AS(seam::copy(batch), coherence_error);
  }
  {
    const auto loan = lend(container, read_write);
    CHECK_THROWS_AS(seam::copy(batch), coherence_error);
  }
  copy_batch through_loan;
  through_loan.add(counting(4, 20), lend(first, read_write));
  CHECK_THROWS_AS(seam::copy(through_loan), coherence_error);
  CHECK(contents(first) == counting(4));
  seam::copy(batch);
  CHECK(contents(first) == counting(4, 10));
}

TEST_CASE("a batch has one failure, and saves no unfinished file", "[batch]") {
  const temporary_folder folder;
  const reported_errors reported;
  memory_source broken{counting(4), true};
  std::vector<std::vector<int>> targets(3, std::vector<int>(4));
  copy_batch batch;
  batch.add(broken, targets[0]);
  batch.add(counting(4, 5), targets[1]);
  batch.add(broken, targets[2]);
  CHECK_THROWS_WITH(seam::copy(batch), "an injected failure");
  CHECK(targets[1] == counting(4, 5));
  CHECK(reported.take().empty());
  static_cast<void>(copy_async(batch));
  CHECK(reported.take() == "an injected failure\n");

  const auto file = file_array<int>::create(folder.path("a"), 8);
  batch.clear();
  batch.add(counting(4), file.slice(0, 4));
  batch.add(broken, file.slice(4, 4));
  CHECK_THROWS(seam::copy(batch));
  CHECK_THROWS_AS(file.close(), error);
  CHECK(folder.file_count() == 0);
}

TEST_CASE("a batch does not wait for the device", "[batch]") {
  a_batch_does_not_wait_for_the_device<worker_rig<>>();
}

}  // namespace seam::test::transfers::batches
