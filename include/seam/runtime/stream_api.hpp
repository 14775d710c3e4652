#pragma once

#include <concepts>
#include <cstddef>
#include <string>

namespace seam {

/// What a runtime knows about a range of memory.
enum class memory_kind : unsigned char {
  pageable,  ///< It is ordinary host memory, unknown to the runtime.
  pinned,    ///< It is host memory that the device can reach.
  device,    ///< It is the device's, or managed.
  mixed,     ///< It starts in pinned memory and runs past its end. The runtime refuses to copy it.
};

/// The calls that CUDA and HIP have in common, as static functions that throw on failure.
///
/// A `place` is a device, with its context where the runtime has those. A `scope` makes it current
/// and restores what was, and keeps its calls from disturbing a stream capture; calls that do not
/// take or return a place need one. `copy` and `copy_2d` infer their direction from the addresses.
/// A stream from `create_blocking_stream` is ordered with the legacy default stream, and one from
/// `create_stream` is not. `register_host` pins existing memory, and returns false if some of it is
/// pinned already. Allocations are aligned to 256 bytes.
///
/// Copies between policies also need `has_peer_access(place, other)` and
/// `enable_peer_access(other)`, which returns whether the devices are peers now. They use
/// `copy_3d(to, from, box_copy, stream)` if there is one.
///
/// A runtime whose captures spoil their streams' older events has `hides_events_of(stream)`, which
/// says whether that is so now.
///
/// Three more members are optional. `register_read_only(start, bytes)` pins memory that the device
/// will only read, and returns false if the runtime refuses it. `copy_runs(to, from, box_copies,
/// stream)` enqueues many single rows at once. `kernel_calls` loads and launches the kernel that
/// copies scattered blocks.
template <class A>
concept stream_api =
    std::regular<typename A::place> &&
    requires(const typename A::place& place, typename A::stream stream, typename A::event event,
             std::byte* to, const std::byte* from, std::size_t size) {
      requires std::constructible_from<typename A::scope, typename A::place>;
      { A::place_of_stream(stream) } -> std::same_as<typename A::place>;
      { A::place_of_device(0) } -> std::same_as<typename A::place>;
      { A::current_place() } -> std::same_as<typename A::place>;
      { A::device_name(place) } -> std::same_as<std::string>;
      { A::device_bytes(place) } -> std::same_as<std::size_t>;
      { A::kind_of(from, size) } -> std::same_as<memory_kind>;
      { A::is_capturing(place, stream) } -> std::same_as<bool>;

      { A::allocate_device(size) } -> std::same_as<std::byte*>;
      { A::allocate_pinned(size) } -> std::same_as<std::byte*>;
      A::free_device(to);
      A::free_pinned(to);
      { A::register_host(to, size) } -> std::same_as<bool>;
      A::unregister_host(to);

      { A::create_stream() } -> std::same_as<typename A::stream>;
      { A::create_blocking_stream() } -> std::same_as<typename A::stream>;
      { A::per_thread_stream() } -> std::same_as<typename A::stream>;
      A::destroy_stream(stream);
      A::synchronize(stream);
      A::follow(stream, event);

      { A::create_event() } -> std::same_as<typename A::event>;
      A::destroy_event(event);
      A::record(event, stream);
      { A::reached(event) } -> std::same_as<bool>;
      A::wait(event);

      A::copy(to, from, size, stream);
      A::copy_2d(to, size, from, size, size, size, stream);
      A::set(to, std::byte{}, size, stream);
    };

/// A `stream_api` with graphs. `can_capture` is false for a null stream. `end_capture` always ends
/// the capture, and returns the graph ready to be launched.
template <class A>
concept graph_api = stream_api<A> && requires(typename A::stream stream, typename A::graph graph) {
  { A::can_capture(stream) } -> std::same_as<bool>;
  A::begin_capture(stream);
  { A::end_capture(stream) } -> std::same_as<typename A::graph>;
  A::launch(graph, stream);
  A::destroy_graph(graph);
};

namespace detail {

template <class A>
concept pins_read_only = requires(std::byte* start, std::size_t bytes) {
  { A::register_read_only(start, bytes) } -> std::same_as<bool>;
};

}  // namespace detail
}  // namespace seam
