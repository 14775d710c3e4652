#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include <seam/channel/detail/channel_memory.hpp>
#include <seam/cuda/cuda_api.hpp>
#include <seam/cuda/detail/gdr_block.hpp>
#include <seam/cuda/detail/vulkan_heap.hpp>
#include <seam/cuda/gdr_options.hpp>
#include <seam/runtime/api_allocation.hpp>
#include <seam/runtime/detail/pinned_channel.hpp>
#include <seam/runtime/detail/replicating_driver.hpp>

namespace seam::detail {

/// Replication with short cuts: where the CPU is faster than a copy engine, it moves the data
/// itself, and makes no CUDA call unless it has to wait for the stream.
///
/// On non-coherent memory the short cuts serve only ranges of whole atoms. The rest is left to the
/// copy engines, which cannot harm a neighbour.
class gdr_driver : public replicating_driver<cuda_api> {
  using base = replicating_driver<cuda_api>;

 public:
  struct memory : replica<cuda_api> {
    std::shared_ptr<const gdr_block> block{};  ///< Null for a wrapped device pointer.
  };

  static constexpr bool maps_directly = true;

  gdr_driver(const stream_choice<cuda_api>& choice, const gdr_options& options)
      : base{choice, options.transfers},
        heap_{open_vulkan(options.vulkan_loader), options.coherence},
        elements_{options.elements},
        limits_given_{options.limits.has_value()},
        limits_{options.limits.value_or(default_limits)} {
    if (elements_ == gdr_elements::mapped && !heap_.coherent) {
      throw unsupported{
          "gdr_elements::mapped needs coherent memory, or ending a loan could undo the host's "
          "writes beside it; keep the elements on the host, or use a buffer"};
    }
  }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    if (request.home == side::device || elements_ == gdr_elements::host) {
      // The block first: the heap is the smaller of the two memories, and refuses sooner.
      auto block = gdr_block::make(heap_, place(), request);
      return attach(host_part(request), std::move(block));
    }
    memory made = attach({}, gdr_block::make(heap_, place(), request));
    made.alignment = request.alignment;
    made.host = direct_address(made, 0);
    return made;
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing) {
    replica<cuda_api> part = adopted_part(request, existing);
    if (request.home == side::device) return {std::move(part)};
    return attach(std::move(part), gdr_block::make(heap_, place(), request));
  }

  /// Each side polls its own memory: requests lie in the GPU's, and replies in pinned memory.
  [[nodiscard]] channel_memory allocate_channel(const channel_layout& layout) const {
    if (!heap_.coherent) {
      throw unsupported{"a channel on cuda_gdr needs coherent memory; open it on cuda_pinned"};
    }
    const auto inside = enter();
    int ordering = 0;
    check_cuda(
        cudaDeviceGetAttribute(&ordering, cudaDevAttrGPUDirectRDMAWritesOrdering, place().device),
        "cudaDeviceGetAttribute");
    if (ordering < cudaGPUDirectRDMAWritesOrderingOwner) {
      throw unsupported{
          "a running kernel on this GPU may see writes to mapped memory out of order, so it cannot "
          "have a channel on cuda_gdr; open it on cuda_pinned"};
    }
    reserve_streams<cuda_api>(place());
    const auto requests = gdr_block::make(heap_, place(), {.bytes = layout.device_inbox_bytes()});
    pinned_allocation<cuda_api> pinned{place(), layout.host_inbox_bytes()};
    std::byte* const replies = pinned.get();
    std::pair both{requests, std::move(pinned)};
    return {.owner = std::make_shared<decltype(both)>(std::move(both)),
            .on_host = {requests->host(), replies},
            .on_device = {requests->device(), replies},
            .write_combined = true,
            .frees_wait = true,
            .unmapped = &runtimes_closed};
  }

  void deallocate(memory& freed) noexcept {
    base::deallocate(freed);
    freed.block.reset();
  }

  std::byte* to_host(memory& of, const handover& change) {
    if (is_direct(of, change)) {
      std::byte* const address = direct_address(of, change.offset);
      if (change.wait == queue_wait::required) finish();
      if (change.contents || change.direct) of.block->invalidate(change.offset, change.bytes);
      return address;
    }
    if (!change.contents || !cpu_moves(of, change.offset, change.bytes, limits_.load)) {
      return base::to_host(of, change);
    }
    if (change.wait == queue_wait::required) finish();
    const auto load = [&](std::byte* to) { of.block->load(to, change.offset, change.bytes); };
    if (of.host == nullptr) return stage_map(of, change, load);
    load(of.host + change.offset);
    return of.host + change.offset;
  }

  void to_device(memory& of, const handover& change) {
    if (is_direct(of, change)) {
      if (change.contents || of.host != nullptr) of.block->flush(change.offset, change.bytes);
    } else if (change.contents && cpu_moves(of, change.offset, change.bytes, limits_.store)) {
      of.block->store(change.offset, change.host, change.bytes);
      if (of.host == nullptr) staging_buffers().put(change.host);
    } else if (change.contents && of.host == nullptr) {
      // To completion, or the CPU's next direct access could overtake it.
      copy_and_wait(of.device + change.offset, change.host, change.bytes, true);
      staging_buffers().put(change.host);
    } else {
      base::to_device(of, change);
    }
  }

  [[nodiscard]] bool shows_own_bytes(memory& of, const handover& change, std::uint64_t owner) {
    return is_direct(of, change) || base::shows_own_bytes(of, change, owner);
  }

  bool write(memory& to, std::size_t offset, std::span<const std::byte> from, bool idle) {
    const auto store = [&] {
      if (!idle) finish();
      to.block->store(offset, from.data(), from.size());
    };
    if (cpu_moves(to, offset, from.size(), limits_.store)) {
      store();
    } else if (!limits_given_ && cpu_moves(to, offset, from.size(), max_bytes) &&
               kind_of(from) == memory_kind::pageable) {
      // The runtime would first copy it as well, so only staging on several threads can be faster.
      if (!try_staging(from, to.device + offset, idle)) store();
    } else {
      upload(to.device + offset, from, idle);
    }
    return true;
  }

  void read(memory& from, std::size_t offset, std::span<std::byte> into, bool idle) {
    if (!cpu_moves(from, offset, into.size(), limits_.load)) {
      return base::read(from, offset, into, idle);
    }
    if (!idle) finish();
    from.block->load(into.data(), offset, into.size());
  }

  /// What a pool must align its blocks to, so that no two share an atom.
  [[nodiscard]] std::size_t granule() const noexcept { return heap_.atom; }
  [[nodiscard]] const vulkan_heap& heap() const noexcept { return heap_; }
  [[nodiscard]] gdr_limits limits() const noexcept { return limits_; }

  [[nodiscard]] backend_info describe() const {
    return {"cuda_gdr", cuda_api::device_name(place()),
            heap_.coherent ? "mapped, coherent"
                           : "mapped, flushed in atoms of " + std::to_string(heap_.atom) + " bytes",
            "Vulkan maps this GPU's memory; the CPU itself loads up to " +
                std::to_string(limits_.load) + " bytes and stores up to " +
                std::to_string(limits_.store),
            heap_.bytes};
  }

 private:
  /// About where a copy engine overtakes the CPU on PCIe 5. Near them the two ways cost the same.
  static constexpr gdr_limits default_limits{std::size_t{8} << 10, std::size_t{128} << 10};

  [[nodiscard]] std::shared_ptr<vulkan_device> open_vulkan(std::string loader) const {
    if (loader.empty()) {
      const char* const named = secure_getenv("SEAM_VULKAN_LOADER");
      loader = named != nullptr && *named != '\0' ? named : "libvulkan.so.1";
    }
    device_uuid uuid{};
    std::memcpy(uuid.data(), cuda_api::properties(place()).uuid.bytes, uuid.size());
    return vulkan_device::shared(loader, uuid);
  }

  static memory attach(replica<cuda_api> part, std::shared_ptr<const gdr_block> block) noexcept {
    part.device = block->device();
    return {std::move(part), std::move(block)};
  }

  static bool cpu_moves(const memory& of, std::size_t offset, std::size_t bytes,
                        std::size_t limit) noexcept {
    return bytes <= limit && of.block && of.block->owns_atoms(offset, bytes);
  }

  static bool host_aligned(const memory& of) noexcept {
    return (address_of(of.block->host()) & (of.alignment - 1)) == 0;
  }

  /// Whether the host works on the GPU's memory itself.
  static bool is_direct(const memory& of, const handover& change) noexcept {
    if (of.host != nullptr) return of.host == of.block->host();
    if (change.direct) return true;
    return change.mode == access_mode::overwrite && of.block && host_aligned(of) &&
           of.block->owns_atoms(change.offset, change.bytes);
  }

  static std::byte* direct_address(const memory& of, std::size_t offset) {
    if (!of.block) throw unsupported{"the CPU cannot reach a wrapped device pointer; use map"};
    if (!host_aligned(of)) {
      throw unsupported{"Vulkan did not map this memory as strictly aligned as its type; use map"};
    }
    if (!of.block->starts_atom(offset)) {
      throw std::invalid_argument{
          "on non-coherent memory a direct map must start at a multiple of " +
          std::to_string(of.block->heap().atom) +
          " bytes, or it could undo a neighbour's writes; align it, or use map"};
    }
    return of.block->host() + offset;
  }

  vulkan_heap heap_;
  gdr_elements elements_;
  bool limits_given_;
  gdr_limits limits_;
};

}  // namespace seam::detail
