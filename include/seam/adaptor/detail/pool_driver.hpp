#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <seam/adaptor/detail/guest_copies.hpp>
#include <seam/adaptor/detail/pool_family.hpp>
#include <seam/adaptor/detail/slab_store.hpp>
#include <seam/adaptor/forwarding_driver.hpp>
#include <seam/memory/detail/domain.hpp>
#include <seam/memory/detail/size_classes.hpp>

namespace seam::detail {

template <backend B>
struct pooled_memory {
  typename slab_store<driver_of<B>>::segment* part = nullptr;  // Null if it was adopted.
  typename driver_of<B>::memory* upstream = nullptr;
  std::unique_ptr<guest_copies> guest{};  // Null unless it needs them.
};

/// A segment of a slab, or else adopted memory, which the pool only passes through.
template <backend B>
struct locate_pooled {
  static auto& of(pooled_memory<B>& memory) noexcept { return *memory.upstream; }
  static std::size_t offset(pooled_memory<B>& memory) noexcept {
    return memory.part != nullptr ? memory.part->offset : 0;
  }
};

/// The driver of a pool, which cuts blocks from slabs. It is called when the thread's
/// `spare_blocks` have none to reuse, and for every allocation of an adaptor above the pool.
template <backend B>
class pool_driver : public forwarding_driver<B, pooled_memory<B>, locate_pooled<B>> {
  using base = forwarding_driver<B, pooled_memory<B>, locate_pooled<B>>;
  using upstream_memory = typename driver_of<B>::memory;

 public:
  using memory = pooled_memory<B>;
  using store_type = slab_store<driver_of<B>>;

  static constexpr release_rule release = release_rule::defer;

  pool_driver(const B& adapted, const pool_options& options)
      : base{adapted},
        classes{choose_unit()},
        family{std::make_shared<pool_family<B>>(adapted, options, classes.unit())} {}

  /// The same pool as `other`, on the queue of `adapted`.
  pool_driver(const pool_driver& other, const B& adapted) noexcept
      : base{adapted}, classes{other.classes}, family{other.family} {}

  pool_driver(const pool_driver&) = delete;
  pool_driver& operator=(const pool_driver&) = delete;

  /// The user may destroy the queue next, and the slabs that outlive it then need its fence.
  ~pool_driver() {
    if (family.use_count() == 1) return;
    insist_on([&] { internals::of(this->upstream()).line.mark(last_freed_); });
  }

  /// False if the destructor would need a fence on a queue that is being captured.
  [[nodiscard]] bool can_end() noexcept {
    return internals::of(this->upstream()).can_wait(last_freed_);
  }

  [[nodiscard]] backend_info describe() const {
    backend_info info = this->describe_as("pool");
    info.mode += store.splits        ? "; pooled in slabs"
                 : store.is_exact(1) ? "; pooled whole, by exact size"
                                     : "; pooled whole, by size class";
    return info;
  }

  [[nodiscard]] memory allocate(const allocation_request& request) {
    return take(request, [](auto& work) { work.wait(); });
  }

  [[nodiscard]] memory allocate_in_order(const allocation_request& request, bool& busy) {
    return take(request,
                [&](auto& work) { busy = work.order_before(internals::of(this->upstream())); });
  }

  [[nodiscard]] memory adopt(const allocation_request& request, void* existing)
    requires(base::traits::adopts)
  {
    // The handle's own room comes first, so that nothing can fail once it exists.
    return {nullptr, new upstream_memory(this->next().adopt(request, existing))};
  }

  void deallocate(memory& freed) noexcept {
    if (freed.part != nullptr) return store.give_back(*freed.part);
    this->next().deallocate(*freed.upstream);
    delete freed.upstream;
  }

  void deallocate_in_order(memory& freed) noexcept {
    auto& queue = internals::of(this->upstream());
    freed.part->slab->work.add(queue);
    last_freed_ = queue.line.now();
    // With a fence now, another queue that reuses the memory waits only for the work so far, and
    // can do so even while this queue is being captured.
    if (family->has_several()) failure_of([&] { queue.line.mark(last_freed_); });
    store.give_back(*freed.part);
  }

  /// Waits through the upstream's timeline, so that the slabs learn that their work is over.
  void finish() const { internals::of(this->upstream()).line.finish(); }

  /// Gives the spare blocks of all the queues to the store; with `wait`, the retired ones too.
  void relieve(bool wait) {
    owner().relieve(wait);
    family->for_each_other(owner(), [=](auto& other) { other.relieve(wait); });
  }

  /// The bytes that the store has handed out, but that the program is not using.
  [[nodiscard]] std::size_t unused_bytes() const noexcept {
    std::size_t bytes = owner().cache().unused_bytes();
    family->for_each_other(owner(), [&](auto& other) { bytes += other.cache().unused_bytes(); });
    return bytes;
  }

  /// Only an exact pool never puts two blocks, or blocks of different sizes, in one allocation.
  [[nodiscard]] bool shares_allocations() const noexcept {
    return store.splits || !store.is_exact(1);
  }

  /// Freeing a block leaves the upstream's allocation in use, so the upstream is not told of that.
  void notify(memory& of, block_event what, std::size_t offset) const noexcept {
    if (what == block_event::written_off) base::notify(of, what, offset);
  }

  std::byte* to_host(memory& of, const handover& change) const {
    if (of.guest) {
      if (change.wait == queue_wait::required) base::finish();
      return of.guest->open(change, [&](std::byte* copy) {
        // A map is written back whole, so even one that overwrites starts from the buffer's bytes.
        const bool is_map =
            change.cause == handover_cause::guard && of.guest->home() == side::device;
        if (change.contents || is_map) base::read(of, change.offset, {copy, change.bytes}, true);
      });
    }
    if (of.part == nullptr || change.cause == handover_cause::guard) {
      return base::to_host(of, widened(of, change));
    }
    if constexpr (store_type::can_split) {
      if (of.part->slab->host == nullptr) return this->device(of);  // A guest that needs no copy.
    }
    return of.part->slab->host + of.part->offset;
  }

  void to_device(memory& of, const handover& change) const {
    if (of.guest) {
      const std::span<const std::byte> copy{change.host, change.bytes};
      if (change.contents && !base::write(of, change.offset, copy, true)) base::finish();
      of.guest->close(change);
    } else if (of.part == nullptr || change.cause == handover_cause::guard) {
      base::to_device(of, widened(of, change));
    }
  }

  /// A guest's host copy is the pool's own, so the upstream cannot answer for it. A map's copy is
  /// always filled from the buffer; a container's is not.
  [[nodiscard]] bool shows_own_bytes(memory& of, const handover& change,
                                     std::uint64_t whose) const {
    return of.guest ? of.guest->home() == side::device : base::shows_own_bytes(of, change, whose);
  }

  /// Turns off `element_destroyed`. The upstream never sees a pooled block freed, so it would
  /// report the end of a lent container as a resize.
  [[nodiscard]] bool has_loans() const
    requires false;

  /// Rounds a small size up to its class, so that a freed block can serve requests of similar
  /// sizes.
  [[nodiscard]] std::size_t rounded(std::size_t bytes) const noexcept {
    if (bytes <= largest_cached()) return classes.bytes(classes.of(bytes));
    return store.is_exact(bytes) ? bytes : round_up(bytes, classes.unit());
  }

  [[nodiscard]] std::size_t largest_cached() const noexcept {
    return std::min(classes.bytes(cached_classes - 1), store.exact_above());
  }

  static constexpr unsigned cached_classes = 64;

  const size_classes classes;
  const std::shared_ptr<pool_family<B>> family;
  store_type& store = family->store();
  void* own_domain = nullptr;  // Its type cannot be named until this class is complete.

 private:
  [[nodiscard]] auto& owner() const noexcept {
    return *static_cast<domain<pool_driver>*>(own_domain);
  }

  // Device code expects the 256 bytes of cudaMalloc. A driver's granule is its promised alignment,
  // or the range that neighbours must not share.
  [[nodiscard]] std::size_t choose_unit() const noexcept {
    std::size_t unit = store_type::can_split && !base::synchronous ? 256 : 64;
    if constexpr (requires { this->root().granule(); }) {
      if (store_type::can_split && this->root().granule() > unit) unit = this->root().granule();
    }
    return unit;
  }

  /// `follow(slab_work)` deals with the work that may still be using the memory.
  template <class Follow>
  memory take(allocation_request request, Follow follow) {
    request.bytes = rounded(request.bytes);
    typename store_type::segment* part = nullptr;
    try {
      part = &store.take(request, unused_bytes());
    } catch (const out_of_memory&) {
      relieve(true);  // An adaptor above has no other way to the spare blocks.
      part = &store.take(request, unused_bytes());
    }
    try {
      follow(part->slab->work);
      memory made{part, &part->slab->memory};
      if (needs_copies(made, request)) {
        request.alignment = std::max(request.alignment, classes.unit());
        made.guest = std::make_unique<guest_copies>(request);
      }
      return made;
    } catch (const unsupported&) {
      // The slab's work cannot be followed, because its queue is being captured.
      store.give_back(*part);
    } catch (...) {
      store.give_back(*part);
      throw;
    }
    part = &store.take_new(request, unused_bytes());
    return {part, &part->slab->memory};
  }

  /// Whether the block is a guest, in a slab that the host does not reach at the device's address.
  bool needs_copies([[maybe_unused]] memory& made,
                    [[maybe_unused]] const allocation_request& request) const {
    if constexpr (store_type::can_split) {
      const auto& slab = *made.part->slab;
      if (slab.home == request.home && slab.alignment >= request.alignment) return false;
      if (slab.host != nullptr) return address_of(slab.host) != slab.address;
      // Only a map shows where the host finds a buffer's memory.
      handover probe{.bytes = 1, .contents = true, .mode = access_mode::read_only};
      probe.host = base::to_host(made, probe);
      probe.contents = false;
      insist_on([&] { base::to_device(made, probe); });
      return probe.host != this->device(made);
    } else {
      return false;
    }
  }

  // Without `splittable`, a container changes owner as a whole slab, which may be larger than the
  // block that has it now.
  static handover widened(const memory& of, handover change) noexcept {
    if (!base::splittable && of.part != nullptr && of.part->slab->home == side::host) {
      change.bytes = of.part->bytes;
    }
    return change;
  }

  std::atomic<ticket> last_freed_{0};  // On the upstream's timeline.
};

}  // namespace seam::detail
