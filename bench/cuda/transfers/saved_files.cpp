// 8 buffers of 256 MiB on the GPU go to 8 new files at once. Every row creates the files, reserves
// their space, writes them through the page cache and closes them; none waits for the disk.
#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <fcntl.h>

#include "cuda/files/pinned_slot.hpp"
#include "cuda/files/scratch_file.hpp"
#include "cuda/streaming/methods.hpp"
#include "support/crew.hpp"
#include "support/passes.hpp"
#include "support/rows.hpp"

namespace saved_files {

using namespace seam::bench;

constexpr std::size_t count = 8;
constexpr std::size_t bytes = std::size_t{256} << 20U;
constexpr std::size_t words = bytes / sizeof(word);
constexpr std::size_t piece_words = (std::size_t{1} << 20U) / sizeof(word);

struct job {
  job() {
    while (buffers.size() < count) buffers.emplace_back(words, gpu);
  }

  void prepare() {
    threads.run([&](std::size_t i) { files[i].remove(); });
    for (std::size_t i = 0; i < count; ++i) {
      const auto loan = seam::lend(buffers[i], seam::overwrite);
      addresses[i] = loan.data();
      addends[i] = new_addend();
      fill_on_device(loan.data(), words, addends[i], gpu.queue());
    }
    gpu.finish();
  }

  bool correct() {
    std::atomic<word> differences{0};
    threads.run([&](std::size_t i) {
      const descriptor file{files[i].path(), O_RDONLY};
      std::vector<word> piece(piece_words);
      word found = 0;
      for (std::size_t at = 0; at < words; at += piece_words) {
        file.read(at, piece);
        for (std::size_t k = 0; k < piece_words; ++k)
          found |= piece[k] ^ (noise(at + k) + addends[i]);
      }
      differences |= found;
    });
    return differences == 0;
  }

  seam::cuda_device gpu = open_gpu();
  std::vector<seam::buffer<word, seam::cuda_device>> buffers;
  std::array<const word*, count> addresses{};  ///< For the baseline.
  std::array<word, count> addends{};
  std::array<scratch_file, count> files;
  crew threads{count};
};

using pass = std::function<void(job&)>;

/// Each thread writes one pinned piece of its file while the next is on the link.
pass by_a_thread_a_file() {
  const auto slots = std::make_shared<std::vector<pinned_slot>>();
  while (slots->size() < 2 * count) slots->emplace_back(piece_words);
  return [slots](job& all) {
    all.threads.run([&](std::size_t i) {
      const auto slot = [&](std::size_t at) -> const pinned_slot& {
        return (*slots)[2 * i + at / piece_words % 2];
      };
      const descriptor file{all.files[i].path(), O_RDWR | O_CREAT | O_EXCL};
      file.reserve(bytes);
      slot(0).start_download(all.addresses[i]);
      for (std::size_t at = 0; at < words; at += piece_words) {
        const std::size_t next = at + piece_words;
        if (next < words) slot(next).start_download(all.addresses[i] + next);
        slot(at).wait();
        file.write(at, slot(at).words());
      }
    });
  };
}

pass by_copy_async() {
  return [](job& all) {
    std::vector<seam::file_array<word>> files;
    std::vector<seam::pending_copy> saves;
    for (std::size_t i = 0; i < count; ++i) {
      files.push_back(seam::file_array<word>::create(all.files[i].path(), words));
      saves.push_back(seam::copy_async(all.buffers[i], files.back()));
    }
    for (std::size_t i = 0; i < count; ++i) {
      saves[i].wait();
      files[i].close();
    }
  };
}

void add(const std::string& name, pass (*method)()) {
  add_passes("save_8_files/" + name, count * bytes, [=] {
    const auto all = std::make_shared<job>();
    return passes{.prepare = [=] { all->prepare(); },
                  .run = [=, save = method()] { save(*all); },
                  .correct = [=] { return all->correct(); }};
  });
}

const rows added{[] {
  require_gpu();
  add("baseline_thread_a_file", by_a_thread_a_file);
  add("seam", by_copy_async);
}};

}  // namespace saved_files
