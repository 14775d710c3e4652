// A file in the page cache goes to the GPU: whole, or as thousands of ranges of unequal sizes.
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "cuda/files/file_rows.hpp"
#include "cuda/scattered/comparison.hpp"
#include "cuda/scattered/host_memory.hpp"
#include "support/rows.hpp"

namespace file_reads {

using namespace seam::bench;
using word_file = seam::file_array<const word>;

static_assert(file_words == store_words, "the link's row has to move as many bytes as the file's");

/// The file is in the page cache from when it is written, and every pass keeps it there.
const std::string& cached_path() { return noise_file().path(); }

/// What the time of a whole file's row covers.
enum class timing : unsigned char {
  open_to_close,  ///< Opening, the copy, and closing.
  first_copy,     ///< The copy, from a file that was just opened.
  later_copy,     ///< The copy, from a file that has been copied before.
};

void add_whole(const std::string& method, seam::file_route route, timing timed) {
  add_passes("whole_file/" + method, file_bytes, [=] {
    const auto to = std::make_shared<device_end>();
    const auto file = std::make_shared<std::optional<word_file>>();
    return passes{.prepare =
                      [=, path = cached_path()] {
                        if (timed == timing::first_copy) file->reset();
                        if (timed != timing::open_to_close && !*file) file->emplace(path, route);
                        to->renew();
                      },
                  .run =
                      [=] {
                        if (timed == timing::open_to_close) file->emplace(cached_path(), route);
                        seam::copy(file->value(), to->words);
                        to->gpu.finish();
                        if (timed == timing::open_to_close) file->reset();
                      },
                  .correct = [=] { return to->holds_noise(); },
                  .note =
                      [](benchmark::UserCounters& counters) {
                        counters["cached_share"] = noise_file().cached_share();
                      }};
  });
}

struct range {
  std::size_t first;
  std::size_t words;
};

/// 3,072 ranges of 4 KiB to 1 MiB, with as many in each doubling of the size. Gaps lie between
/// them, and they start at any word.
std::vector<range> many_ranges() {
  std::mt19937 random{1};
  std::vector<range> ranges(3072);
  std::size_t end = 0;
  for (range& each : ranges) {
    const double doublings = static_cast<double>(random() % 8001) / 1000;
    each.first = end + 1 + random() % 16384;
    each.words = static_cast<std::size_t>(1024 * std::exp2(doublings));
    end = each.first + each.words;
  }
  return ranges;
}

/// Each range has a buffer of its own, as the tensors of a model do.
struct job {
  explicit job(const std::vector<range>& wanted) : ranges{wanted} {
    targets.reserve(ranges.size());
    for (const range& each : ranges) targets.emplace_back(each.words, gpu);
  }

  void prepare() {
    for (auto& target : targets) seam::fill(target, word{0});
    gpu.finish();
  }

  [[nodiscard]] bool correct() const {
    noise_comparison comparison{gpu};
    for (std::size_t i = 0; i < ranges.size(); ++i) comparison.add(targets[i], ranges[i].first);
    return comparison.all_equal();
  }

  std::vector<range> ranges;
  word_file file{cached_path(), seam::file_route::cached};
  seam::cuda_device gpu = open_gpu();
  std::vector<seam::buffer<word, seam::cuda_device>> targets;
};

void with_copies(job& all) {
  for (std::size_t i = 0; i < all.ranges.size(); ++i) {
    seam::copy(all.file.slice(all.ranges[i].first, all.ranges[i].words), all.targets[i]);
  }
  all.gpu.finish();
}

void with_batch(job& all) {
  seam::copy_batch batch;
  for (std::size_t i = 0; i < all.ranges.size(); ++i) {
    batch.add(all.file.slice(all.ranges[i].first, all.ranges[i].words), all.targets[i]);
  }
  seam::copy(batch);
  all.gpu.finish();
}

std::size_t words_of(const std::vector<range>& ranges) {
  std::size_t words = 0;
  for (const range& each : ranges) words += each.words;
  return words;
}

void add_ranges(const std::string& method, const std::vector<range>& ranges, void (*run)(job&)) {
  add_passes("file_ranges/" + method, words_of(ranges) * sizeof(word), [=] {
    const auto all = std::make_shared<job>(ranges);
    return passes{.prepare = [=] { all->prepare(); },
                  .run = [=] { run(*all); },
                  .correct = [=] { return all->correct(); }};
  });
}

const rows added{[] {
  require_gpu();
  add_passes("whole_file/baseline_link", file_bytes, pinned_memcpy_passes);
  add_whole("seam_cached", seam::file_route::cached, timing::open_to_close);
  add_whole("seam_mapped", seam::file_route::mapped, timing::open_to_close);
  add_whole("seam_mapped_first_copy", seam::file_route::mapped, timing::first_copy);
  add_whole("seam_mapped_later_copy", seam::file_route::mapped, timing::later_copy);

  const std::vector<range> ranges = many_ranges();
  add_ranges("baseline_dense", {{0, words_of(ranges)}}, with_copies);
  add_ranges("seam_copy_each", ranges, with_copies);
  add_ranges("seam", ranges, with_batch);
}};

}  // namespace file_reads
