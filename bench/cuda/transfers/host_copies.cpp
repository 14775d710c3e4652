// 256 MiB of pageable memory to the GPU, or from it: the time until the call returns, and the time
// until the copy is over.
#include <cstddef>
#include <memory>
#include <string>

#include "cuda/async/batches.hpp"
#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace host_copies {

using namespace seam::bench;

constexpr std::size_t bytes = std::size_t{256} << 20U;
constexpr std::size_t words = bytes / sizeof(word);

/// One copy's two ends.
struct job {
  explicit job(bool up) : upload{up} {}

  /// The target gets other contents than the copy is to leave there.
  void prepare() {
    addend = new_addend();
    fill_on_device(seam::lend(buffer, seam::overwrite).data(), words, addend, gpu.queue());
    gpu.finish();
  }

  void wait() {
    pending.wait();
    gpu.finish();
  }

  bool correct() {
    if (!upload) return host.holds_sum(addend);
    return holds_on_device(seam::lend(buffer, seam::read_only).data(), words, 0, 0, gpu.queue());
  }

  bool upload;
  word addend = 0;
  stream_data host = pageable_data().part(0, stream_bytes / bytes);
  seam::cuda_device gpu = open_gpu();
  seam::buffer<word, seam::cuda_device> buffer{words, gpu};
  word* device = seam::lend(buffer, seam::read_write).data();  ///< For the baseline.
  seam::pending_copy pending;
};

void with_memcpy_async(job& copy) {
  check(copy.upload ? cudaMemcpyAsync(copy.device, copy.host.in.data(), bytes,
                                      cudaMemcpyHostToDevice, copy.gpu.queue())
                    : cudaMemcpyAsync(copy.host.out.data(), copy.device, bytes,
                                      cudaMemcpyDeviceToHost, copy.gpu.queue()));
}

void with_copy(job& copy) {
  copy.upload ? seam::copy(copy.host.in, copy.buffer) : seam::copy(copy.buffer, copy.host.out);
}

void with_copy_async(job& copy) {
  copy.pending = copy.upload ? seam::copy_async(copy.host.in, copy.buffer)
                             : seam::copy_async(copy.buffer, copy.host.out);
}

enum class until : unsigned char { returns, ends };

void add(bool upload, until moment, const std::string& method, void (*start)(job&)) {
  const std::string work = std::string{upload ? "async_upload" : "async_download"} +
                           (moment == until::returns ? "_returns/" : "_ends/");
  add_batches(work + method, 1, [=] {
    const auto copy = std::make_shared<job>(upload);
    return passes{.prepare = [=] { copy->prepare(); },
                  .run =
                      [=] {
                        start(*copy);
                        if (moment == until::ends) copy->wait();
                      },
                  .correct =
                      [=] {
                        if (moment == until::returns) copy->wait();
                        return copy->correct();
                      }};
  });
}

const rows added{[] {
  require_gpu();
  for (const bool upload : {true, false}) {
    add(upload, until::returns, "baseline_memcpy_async", with_memcpy_async);
    add(upload, until::returns, "seam", with_copy_async);
    add(upload, until::ends, "baseline_memcpy_async", with_memcpy_async);
    add(upload, until::ends, "baseline_blocking_copy", with_copy);
    add(upload, until::ends, "seam", with_copy_async);
  }
}};

}  // namespace host_copies
