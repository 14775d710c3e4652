#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include <seam/adaptor/detail/spill_store.hpp>

namespace seam::detail {

/// Calls `use(tag)` with the access tag of `mode`.
template <class Use>
decltype(auto) with_access_tag(access_mode mode, Use use) {
  if (mode == access_mode::read_only) return use(read_only);
  return mode == access_mode::overwrite ? use(overwrite) : use(read_write);
}

/// One buffer of a `spilling` policy: the `movable` that `driver_traits` describes.
///
/// A loan of it is a loan of its frame, and a copy of it is a copy of its frame or of its contents
/// on the host. So it orders nothing itself: the upstream's guards and the rule of order do.
template <backend B>
class spillable : private spill_record<B>, public std::enable_shared_from_this<spillable<B>> {
  using record = spill_record<B>;
  using lock_type = typename spill_store<B>::lock_type;
  using on_host = host_contents::state;
  using record::frame, record::host, record::in_frame;

 public:
  using upstream_memory = typename driver_of<B>::memory;
  using record::request;

  spillable(std::shared_ptr<spill_store<B>> store, const allocation_request& asked)
      : record{asked}, store_{std::move(store)} {
    const lock_type lock{store_->mutex};
    store_->add(*this);
  }

  ~spillable() {
    store_->remove(*this);
    // The user may free a source in memory next.
    if (const auto* const source = host.source ? std::get_if<0>(&*host.source) : nullptr) {
      forget_copies(*source);
    }
    if (maps_file_) store_->host_use.mapped_bytes -= request.bytes;
    host.memory.reset();  // It is counted in the store, which may end with this.
  }

  /// The frame's memory while a loan is held, and otherwise null.
  [[nodiscard]] upstream_memory* lent_memory() const noexcept { return lent_memory_; }
  [[nodiscard]] bool stays_put() const noexcept { return stays_put_; }

  [[nodiscard]] std::shared_ptr<void> lend(const handover& loan) {
    const auto made = std::make_shared<frame_loan>(this->shared_from_this());
    lock_type lock{store_->mutex};
    start_fetch(loan, lock);
    store_->update(*this, [&] { ++this->guards; });
    made->holds_frame = true;
    made->follows_fetch = in_frame == frame_state::arriving;
    if (made->follows_fetch) await_fetch(loan, lock);
    if (loan.mode != access_mode::read_only) host.now = on_host::outdated;
    ++loans_;
    this->last_loan = loan.where;
    made->is_counted = true;
    lent_memory_ = &forwarding_driver<B>::memory_of(frame->bytes);
    lock.unlock();
    with_access_tag(loan.mode, [&](auto access) {
      made->held = seam::lend(frame->bytes, access, loan.offset, loan.bytes, loan.where);
    });
    return made;
  }

  /// False if guards hold too much of the budget, or the user's copies are in the way.
  bool prefetch() try {
    lock_type lock{store_->mutex};
    if (in_frame != frame_state::current && this->users_copies() != copies_state::over)
      return false;
    start_fetch({.mode = access_mode::read_only}, lock);
    return true;
  } catch (const out_of_memory&) {
    return false;
  }

  template <class Visit>
  void with_contents(const handover& range, Visit visit) {
    with_place(range, [&]<class Place>(Place&& place) {
      if constexpr (std::is_same_v<Place, buffer<std::byte, B>&>) {
        visit(place.slice(range.offset, range.bytes));
      } else {
        visit(std::forward<Place>(place));
      }
    });
  }

  /// `with_contents`, but on the device it gives all of the frame, which can be mapped.
  template <class Visit>
  void with_place(const handover& range, Visit visit) {
    const use_in_progress use{*this, range};
    if (use.on_device) return visit(frame->bytes);
    if (use.in_own_memory) return visit(host.memory->bytes().subspan(range.offset, range.bytes));
    std::visit([&](const auto& all) { visit(part_of(all, range.offset, range.bytes)); },
               *host.source);
  }

  void keep_address() {
    const lock_type lock{store_->mutex};
    keep_address_locked();
  }

  void stay_put() {
    own_loan_ = lend({.bytes = request.bytes, .where = request.where});
    stays_put_ = true;
  }

  void find_stale_addresses() noexcept {
    const lock_type lock{store_->mutex};
    store_->is_checked = true;
  }

  /// Ends the loan of `stay_put`, which keeps this alive.
  void release() noexcept { own_loan_.reset(); }

  /// Only for a new buffer.
  void back_with(backing_source source) {
    const lock_type lock{store_->mutex};
    host.source = std::move(source);
    host.now = on_host::backed;
    set_frame(frame_state::empty);
  }

  /// Keeps the buffer where it is, on the device or off it, for a map. While the host writes a
  /// range of its own memory, a fetch leaves that range out.
  void begin_map(const handover& range, bool host_writes) {
    const lock_type lock{store_->mutex};
    if (host_writes) written_on_host_.push_back({range.offset, range.bytes});
    store_->update(*this, [&] { ++this->guards; });
  }

  void end_map(const handover& range, bool host_writes) noexcept {
    const lock_type lock{store_->mutex};
    if (host_writes) std::erase(written_on_host_, byte_range{range.offset, range.bytes});
    store_->update(*this, [&] { --this->guards; });
  }

  /// Whether a map would not wait for a copy.
  [[nodiscard]] bool is_settled() {
    const lock_type lock{store_->mutex};
    if (in_frame == frame_state::current) {
      return state_of_copies(frame->bytes, read_write) != copies_state::pending;
    }
    return !host.memory ||
           state_of_copies(host.memory->bytes(), read_write) != copies_state::pending;
  }

 private:
  using byte_range = std::pair<std::size_t, std::size_t>;  // An offset and a length.

  struct frame_loan {
    explicit frame_loan(std::shared_ptr<spillable> owner) noexcept : of{std::move(owner)} {}
    ~frame_loan() {
      held = {};
      // It may be the next to leave, and should then wait for its own kernels and for no later one.
      if (follows_fetch) failure_of([this] { of->store_->upstream.fence_loans(); });
      if (!holds_frame) return;
      const lock_type lock{of->store_->mutex};
      of->store_->update(*of, [&] { --of->guards; });
      if (is_counted && --of->loans_ == 0) of->lent_memory_ = nullptr;
    }

    std::shared_ptr<spillable> of;
    std::variant<device_span<const std::byte, B>, device_span<std::byte, B>> held;
    bool holds_frame = false;
    bool follows_fetch = false;
    bool is_counted = false;
  };

  /// Decides where a copy or a map finds the contents, and keeps them there meanwhile.
  struct use_in_progress {
    use_in_progress(spillable& used, const handover& range) : of{used} {
      const bool captured = driver_traits<driver_of<B>>::capturing(of.store_->upstream.driver());
      lock_type lock{of.store_->mutex};
      of.store_->changed.wait(lock, [&] { return !of.awaiting_fetch_; });
      on_device = of.in_frame == frame_state::current;
      if (captured) of.keep_address_locked();
      if (!on_device) of.prepare_on_host(range);
      if (on_device && range.mode != access_mode::read_only) of.host.now = on_host::outdated;
      in_own_memory = of.host.now != on_host::backed;
      ++of.copies;
      of.was_copied = true;
    }

    use_in_progress(const use_in_progress&) = delete;
    use_in_progress& operator=(const use_in_progress&) = delete;

    ~use_in_progress() {
      const lock_type lock{of.store_->mutex};
      if (--of.copies == 0) of.store_->changed.notify_all();
    }

    spillable& of;
    bool on_device = false;
    bool in_own_memory = false;
  };

  [[noreturn]] static void throw_not_resident() {
    throw unsupported{
        "a graph cannot bring a spilled buffer in; lend it before the capture, and keep that loan "
        "until the capture has used it"};
  }

  void set_frame(frame_state next) noexcept {
    store_->update(*this, [&] { in_frame = next; });
  }

  void keep_address_locked() {
    if (in_frame != frame_state::current) throw_not_resident();
    store_->update(*this, [&] { this->address_kept = true; });
  }

  void prepare_on_host(const handover& range) {
    const bool writes = range.mode != access_mode::read_only;
    if (host.now == on_host::backed && !writes) return;
    const std::span<std::byte> own = store_->host_memory_of(*this).bytes();
    if (!writes) return;
    const bool replaces_all = range.mode == access_mode::overwrite && range.bytes == own.size();
    if (host.now == on_host::backed && !replaces_all) {
      host.read(0, own.size(), [&](const auto& source) { seam::copy(source, own); });
    }
    host.now = on_host::own;
    set_frame(frame_state::empty);
  }

  /// Waits for the user's copies into its host memory, and throws their failure. Returns false if
  /// there were any, because it has then released the lock.
  bool meet_users_copies(lock_type& lock) {
    if (!this->was_copied || !host.memory) return true;
    const std::span<std::byte> own = host.memory->bytes();
    if (state_of_copies(own, read_only) == copies_state::over) return true;
    lock.unlock();
    wait_for_copies(own, read_only);
    lock.lock();
    return false;
  }

  /// A file that is fetched again is likely to be fetched in every pass. Pinning its page cache
  /// then costs one slow fetch, and spares the CPU all the later ones.
  template <class Source>
  Source for_fetch(const Source& source) noexcept {
    if constexpr (!host_range<Source>) {
      if (was_fetched_ && !maps_file_) maps_file_ = store_->host_use.add_mapped(request.bytes);
      if (maps_file_) return source.mapped();
    }
    return source;
  }

  /// Gives the buffer a frame that is current or arriving.
  void start_fetch(const handover& loan, lock_type& lock) {
    for (;; store_->pause(lock)) {
      if (awaiting_fetch_) continue;
      if (in_frame == frame_state::current) return store_->touch(*this);
      if (driver_traits<driver_of<B>>::capturing(store_->upstream.driver())) throw_not_resident();
      if (this->copies != 0) continue;
      if (in_frame == frame_state::arriving) return store_->touch(*this);
      if (!meet_users_copies(lock)) continue;
      if (frame ? (store_->touch(*this), true) : store_->find_frame(*this)) break;
    }
    std::vector<byte_range> skipped = written_on_host_;
    if (loan.mode == access_mode::overwrite) skipped.emplace_back(loan.offset, loan.bytes);
    skipped.emplace_back(request.bytes, 0);
    std::ranges::sort(skipped);
    std::size_t at = 0;
    for (const auto& [offset, count] : skipped) {
      if (at < offset && host.now != on_host::blank) {
        host.read(at, offset - at, [&, end = offset](const auto& source) {
          this->start_move(for_fetch(source), frame->bytes.slice(at, end - at));
        });
        store_->totals.bytes_in += offset - at;
      }
      at = offset + count;
    }
    was_fetched_ = true;
    left_out_loan_ = loan.mode == access_mode::overwrite;
    set_frame(frame_state::arriving);
  }

  /// Puts the queue behind the fetch, or waits for one that may fail, as any loan of the frame
  /// does. After a failure the frame counts as empty, and the host still has the contents.
  void await_fetch(const handover& loan, lock_type& lock) {
    awaiting_fetch_ = true;
    lock.unlock();
    const std::exception_ptr failure = failure_of([&] {
      auto all = seam::lend(frame->bytes, read_write, loan.where);
      // What was not fetched still holds another buffer's data.
      if (left_out_loan_) seam::fill(all.slice(loan.offset, loan.bytes), std::byte{});
      all.give_back();
      this->end_moves();
    });
    if (failure) this->drop_moves();
    lock.lock();
    awaiting_fetch_ = false;
    set_frame(failure ? frame_state::empty : frame_state::current);
    store_->changed.notify_all();
    if (failure) std::rethrow_exception(failure);
  }

  const std::shared_ptr<spill_store<B>> store_;
  std::vector<byte_range> written_on_host_;
  std::size_t loans_ = 0;
  bool awaiting_fetch_ = false;
  bool was_fetched_ = false;
  bool maps_file_ = false;
  bool left_out_loan_ = false;  // The last fetch was for a loan that overwrites.
  std::atomic<upstream_memory*> lent_memory_{nullptr};
  std::atomic<bool> stays_put_{false};
  std::shared_ptr<void> own_loan_;
};

}  // namespace seam::detail
