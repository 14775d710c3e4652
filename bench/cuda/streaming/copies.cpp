// 1 GiB of pageable memory to the GPU, or from it, to completion.
#include <functional>
#include <memory>
#include <string>

#include "cuda/streaming/methods.hpp"
#include "support/rows.hpp"

namespace copies {

using namespace seam::bench;

/// One copy's two ends.
struct job {
  explicit job(bool up) : upload{up} {}

  /// The target gets other contents than the copy is to leave there.
  void prepare() {
    addend = new_addend();
    fill_on_device(seam::lend(buffer, seam::overwrite).data(), stream_words, addend, gpu.queue());
    gpu.finish();
  }

  bool correct() {
    if (!upload) return host.holds_sum(addend);
    return holds_on_device(seam::lend(buffer, seam::read_only).data(), stream_words, 0,
                           gpu.queue());
  }

  bool upload;
  word addend = 0;
  stream_data host = pageable_data();
  seam::cuda_device gpu = open_gpu();
  seam::buffer<word, seam::cuda_device> buffer{stream_words, gpu};
  word* device = seam::lend(buffer, seam::read_write).data();  ///< For the baselines.
};

using method = std::function<void(job&)>;

void with_memcpy(job& copy) {
  check(copy.upload
            ? cudaMemcpy(copy.device, copy.host.in.data(), stream_bytes, cudaMemcpyHostToDevice)
            : cudaMemcpy(copy.host.out.data(), copy.device, stream_bytes, cudaMemcpyDeviceToHost));
  check(cudaStreamSynchronize(nullptr));
}

method with_staging(const hand_style& style) {
  return [hand = std::make_shared<hand_pipeline>(style, allowed_cores())](job& copy) {
    copy.upload ? hand->upload(copy.host.in, copy.device)
                : hand->download(copy.device, copy.host.out);
  };
}

void with_seam(job& copy) {
  copy.upload ? seam::copy(copy.host.in, copy.buffer) : seam::copy(copy.buffer, copy.host.out);
  copy.gpu.finish();
}

void add(bool upload, const std::string& name, const std::function<method()>& open) {
  add_passes((upload ? "upload/" : "download/") + name, stream_bytes, [=] {
    const auto copy = std::make_shared<job>(upload);
    return passes{.prepare = [=] { copy->prepare(); },
                  .run = [=, move = open()] { move(*copy); },
                  .correct = [=] { return copy->correct(); }};
  });
}

const rows added{[] {
  require_gpu();
  for (const bool upload : {true, false}) {
    add(upload, "baseline_memcpy", [] { return &with_memcpy; });
    for (const hand_style& style : hand_styles) {
      add(upload, style.method, [style] { return with_staging(style); });
    }
    add(upload, "seam_cuda_device", [] { return &with_seam; });
  }
}};

}  // namespace copies
