#pragma once

#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <seam/memory/basic_policy.hpp>
#include <seam/memory/error_handler.hpp>
#include <seam/platform/fork.hpp>
#include <seam/runtime/detail/after_capture.hpp>
#include <seam/runtime/detail/api_handle.hpp>
#include <seam/runtime/detail/recording_list.hpp>
#include <seam/runtime/stream_api.hpp>

namespace seam {

/// A CUDA or HIP policy, or an adaptor over one.
template <class B>
concept graph_backend = backend<B> && graph_api<typename detail::root_driver_of<B>::api>;

/// Work that `capture` has recorded. It keeps alive the policy, and every buffer that was lent
/// during the capture.
template <graph_backend B>
class graph {
  using api = typename detail::root_driver_of<B>::api;
  using stream = typename api::stream;

 public:
  /// Takes over; `other` can then only be assigned or destroyed.
  graph(graph&& other) noexcept = default;
  /// Ends this graph as the destructor does, and takes over the other.
  graph& operator=(graph&& other) noexcept = default;
  /// Waits for the last launch. During a capture of its stream, that is put off until afterwards.
  ~graph() = default;

  /// Takes the recorded loans, enqueues the work on the policy's stream, and ends the loans. It
  /// does not wait. One thread at a time may call it.
  /// @throws coherence_error if a guard conflicts with one of the loans; nothing is then enqueued.
  /// @throws unsupported if the stream is being captured, or if a loan of a container, a tile or
  /// wrapped memory was held when the capture began, and has ended.
  /// @throws std::invalid_argument if this was moved from; error
  void launch() {
    if (!state_) throw std::invalid_argument{"this graph was moved from; launch the new one"};
    auto& root = detail::root_driver(state_->policy);
    root.check_queue();
    auto [held, queues] = state_->loans->lend_all();
    std::erase(queues, root.queue());
    for (void* const other : queues) root.join(static_cast<stream>(other));
    const typename api::scope inside{root.place()};
    api::launch(state_->work.get(), root.queue());
    state_->last_launch = detail::internals::of(state_->policy).line.now();
    try {
      for (void* const other : queues) root.fork(static_cast<stream>(other));
    } catch (...) {
      detail::insist_on([&] { root.finish(); });  // No fence of that stream would cover the graph.
      throw;
    }
    for (detail::guard& each : held) each.end();
  }

 private:
  friend detail::internals;

  struct state {
    explicit state(const B& of) : policy{of} {}
    state(const state&) = delete;
    state& operator=(const state&) = delete;
    ~state() {
      detail::recordings().erase(number);
      auto finish = [of = policy, kept = std::pair{std::move(loans), std::move(work)},
                     launch = last_launch] {
        detail::insist_on([&] { detail::internals::of(of).line.wait(launch); });
      };
      if (detail::internals::of(policy).can_wait(last_launch)) {
        finish();
      } else {
        detail::after_capture(policy.queue(), std::move(finish));
      }
    }

    B policy;
    std::shared_ptr<detail::recording> loans = std::make_shared<detail::recording>();
    std::uint64_t number = 0;  // In the list of recordings.
    detail::api_handle<api, typename api::graph, &api::destroy_graph> work;
    detail::ticket last_launch = 0;
  };

  template <class Function>
  graph(const B& policy, Function& function)
      : state_{detail::make_shared_in_process<state>(policy)} {
    auto& root = detail::root_driver(policy);
    if (!api::can_capture(root.queue())) {
      throw std::invalid_argument{
          "the null stream cannot be captured; give the policy a stream, or use on_device"};
    }
    root.check_queue();
    state_->number = detail::recordings().open(state_->loans, root.queue());
    const std::exception_ptr failure = detail::failure_of([&] { record(function); });
    detail::recordings().close();
    detail::internals::of(policy).resume_after_capture();
    if (failure) std::rethrow_exception(failure);
  }

  template <class Function>
  void record(Function& function) {
    auto& root = detail::root_driver(state_->policy);
    const stream captured = root.queue();
    {
      const typename api::scope inside{root.place()};
      api::begin_capture(captured);
    }
    const std::exception_ptr failure = detail::failure_of([&] {
      root.fork_side_queues();  // For the kernels of loans that are held already.
      function();
    });
    const std::exception_ptr unjoined = detail::failure_of([&] { root.join_side_queues(); });
    const std::exception_ptr spoiled = detail::failure_of([&] {
      // The stream must leave the capture, even if its context cannot be entered.
      std::optional<typename api::scope> inside;
      detail::insist_on([&] { inside.emplace(root.place()); });
      state_->work = {root.place(), api::end_capture(captured)};
    });
    for (const std::exception_ptr& each : {failure, spoiled, unjoined}) {
      if (each) std::rethrow_exception(each);
    }
  }

  std::shared_ptr<state> state_;
};

/// Calls `function` once, and records as a graph what it enqueues on the policy's stream: kernels
/// under loans of buffers, fills, and copies on the device. None of that work runs now.
/// @throws unsupported for what a graph cannot hold, from the call in `function` that asked for it.
/// The capture is still valid then, so `function` may catch that and go on.
/// @throws std::invalid_argument for the null stream.
/// @throws what `function` throws, after the capture has ended; error
template <graph_backend B, std::invocable Function>
[[nodiscard]] graph<B> capture(const B& policy, Function&& function) {
  return detail::internals::make<graph<B>>(policy, function);
}

}  // namespace seam
