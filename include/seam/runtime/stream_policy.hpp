#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include <seam/memory/basic_policy.hpp>
#include <seam/runtime/graph.hpp>
#include <seam/runtime/stream_driver.hpp>

namespace seam {

// Policies inherit the constructor, so it has to be public.
// NOLINTBEGIN(bugprone-crtp-constructor-accessibility)

/// The three ways to open a CUDA or HIP policy. Each leaves the current device and context as they
/// are, and so does everything done with the policy afterwards, on any thread.
///
/// All throw `unsupported`, with the reason and the remedy, where the machine cannot run the
/// policy, and `out_of_memory` or `error` if the driver fails.
template <class Policy, driver D, class Options>
class stream_policy : public basic_policy<D> {
  using api = typename D::api;
  using choice = stream_choice<api>;

 public:
  using options_type = Options;  ///< The policy's settings.

  /// Works on `stream`, which must outlive the memory. The null stream is the current device's.
  /// @throws std::invalid_argument for the per-thread stream, which is not one stream.
  explicit stream_policy(typename api::stream stream, const Options& options = {})
      : stream_policy{choice{api::place_of_stream(stream), stream}, options} {}

  /// Works on a stream of its own, on the device with this ordinal.
  /// @throws std::invalid_argument if there are devices, but not this one.
  [[nodiscard]] static Policy on_device(int ordinal, const Options& options = {}) {
    return Policy{choice{api::place_of_device(ordinal)}, options};
  }

  /// Works on a stream of its own, where a kernel launched now would run. A context that the user
  /// created must outlive the memory.
  [[nodiscard]] static Policy in_current_context(const Options& options = {}) {
    return Policy{choice{api::current_place()}, options};
  }

  /// Another handle to the same state. A move copies too.
  stream_policy(const stream_policy&) noexcept = default;
  /// Becomes another handle to the same state.
  stream_policy& operator=(const stream_policy&) noexcept = default;
  ~stream_policy() = default;

  /// A new policy with the same settings, on another stream, which must outlive its memory.
  /// @throws std::invalid_argument if that is of another device or context.
  [[nodiscard]] Policy on(typename api::stream stream) const {
    const typename api::place& here = this->driver().place();
    if (const typename api::scope inside{here}; api::place_of_stream(stream) != here) {
      throw std::invalid_argument{"on() takes a stream of the policy's own device and context"};
    }
    return Policy{choice{here, stream}, *options_};
  }

  /// The device's ordinal.
  [[nodiscard]] int device() const noexcept { return this->driver().place().device; }

 private:
  stream_policy(const choice& where, const Options& options)
      : basic_policy<D>{std::in_place, where, options},
        options_{std::make_shared<const Options>(options)} {}

  std::shared_ptr<const Options> options_;
};

// NOLINTEND(bugprone-crtp-constructor-accessibility)

}  // namespace seam
