#pragma once

#include <utility>

#include <seam/memory/detail/copy_job.hpp>
#include <seam/memory/detail/loan_claim.hpp>
#include <seam/transfer/detail/engine_transfer.hpp>
#include <seam/transfer/detail/run_copy.hpp>

// The two ways in which an asynchronous copy is carried out.
namespace seam::detail {

/// A copy that one thread runs as `seam::copy` would.
template <transfer_end From, transfer_end To>
class thread_job final : public copy_job {
 public:
  thread_job(const From& from, const To& to, source_site where) noexcept
      : from_{from}, to_{to}, where_{where} {
    runner = run_by::worker;
    mark_claimed(from_);
    mark_claimed(to_);
  }

 private:
  static void mark_claimed(host_part& end) noexcept { end.already_claimed = true; }

  /// A part of a loan is copied on the user's thread, behind the loan's earlier work.
  template <driver D>
  static void mark_claimed(device_part<D>& end) noexcept {
    end.range.already_claimed = !end.range.lent;
  }

  void run() override { run_copy(from_, to_, where_); }

  void spoil_target() noexcept override {
    if constexpr (!is_on_device<To>) to_.side.note_failure(true);
  }

  From from_;
  To to_;
  source_site where_;
};

/// A copy between a host side and a device, which the device's staging engine takes whole.
template <staged_driver D>
class engine_job final : public copy_job {
 public:
  engine_job(const default_engine_of<D>& engine, const device_part<D>& part, const host_part& host,
             bool upload)
      : transfer_{engine, part, 0, host, upload, this},
        span_{part.span()},
        host_{host.side},
        upload_{upload} {
    runner = run_by::engine;
    // Reading a file may fail, and the queue's work must not then run on whatever is there.
    if (!upload || !host.side.may_fail()) orderable_on = part.range.target;
    // A staged upload reads the host before the link does its part, and a download writes it after.
    if (transfer_.is_direct() || !upload) host_use_starts_on = &part.range.target->owner;
    if (transfer_.is_direct() || upload) host_use_ends_on = &part.range.target->owner;
  }

  [[nodiscard]] bool possible() const noexcept { return transfer_.possible(); }

 private:
  void run() override { transfer_.start(std::nullopt, false); }
  void help() noexcept override {
    failure_of([this] { transfer_.finish(); });
  }

  void start_early(bool behind_all) override {
    timeline<D>& line = span_.target->owner.line;
    const ticket after = behind_all ? line.now() : followed_work();
    line.mark(after);
    transfer_.start(line.fence_behind(after), true);
  }

  bool hold_queue() override {
    if (!transfer_.hold_queue()) return false;
    // From now on the copy counts as work on the queue, which later guards find in the block.
    const auto mode = upload_ ? access_mode::overwrite : access_mode::read_only;
    note_queued_work(*span_.target, span_.change(mode, {}));
    return true;
  }

  void spoil_target() noexcept override {
    if (!upload_) host_.note_failure(true);
  }

  engine_transfer<D> transfer_;
  region<D> span_;
  host_side host_;
  bool upload_;
};

}  // namespace seam::detail
