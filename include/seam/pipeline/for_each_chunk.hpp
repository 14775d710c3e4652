#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <seam/pipeline/chunk.hpp>
#include <seam/pipeline/chunk_streams.hpp>
#include <seam/pipeline/detail/chunk_reader_feed.hpp>
#include <seam/pipeline/detail/chunk_writer_feed.hpp>
#include <seam/pipeline/for_each_tile.hpp>

namespace seam {

namespace detail {

/// How many chunks of that size may share a slot. Each must be as aligned as the first.
template <class T>
std::size_t chunks_per_slot(std::size_t size) {
  constexpr std::size_t group_bytes = std::size_t{1} << 20U;
  constexpr std::size_t largest_group = 32;
  const std::size_t bytes = bytes_of<T>(size);
  return bytes % 256 == 0 ? std::max<std::size_t>(std::min(group_bytes / bytes, largest_group), 1)
                          : 1;
}

/// `group` is what the sizes allow. A group needs guards on parts of a slot, and a reader that
/// would not hold a finished chunk back to fill it.
template <class Read, backend B>
chunk_layout layout_of_chunks(const B& policy, const chunk_options& options, std::size_t group) {
  using traits = driver_traits<driver_of<B>>;
  if (const std::size_t asked = options.slot_count(); asked != 0) {
    return {checked_count("chunk_options::slots", asked, 2, 4096), 1};
  }
  const bool groups = requires { requires std::remove_cvref_t<Read>::returns_early; } &&
                      splittable_backend<B> && pointer_backend<B> && !traits::indivisible &&
                      !traits::single_threaded(policy.driver());
  return {4, groups ? group : 1};
}

/// The pipeline loop over chunks: there is a step for as long as there is input.
template <class Function, class Reader, class... Writer>
std::uint64_t run_chunks(const chunk_options& options, Function& function, Reader& reader,
                         Writer&... writer) {
  pipeline_control unwatched;
  pipeline_control& control = options.control != nullptr ? *options.control : unwatched;
  internals::of(control).done = 0;
  internals::of(control).total = 0;
  const auto gives_up = [&] { return (control.stop_requested() || ... || writer.failed()); };
  const auto has_input = [&](std::size_t step) {
    if (!reader.has(step)) (writer.flush(), ...);  // No result waits for input.
    return reader.reach(step, gives_up);
  };
  struct {
    decltype(has_input)& reach;
  } plan{has_input};
  pipeline_timer untimed{nullptr, plan};
  run_steps(plan, control, untimed, function, reader, writer...);
  reader.throw_if_failed();
  return reader.position();
}

}  // namespace detail

/// Calls `function(input_chunk&, output_chunk&)` on this thread for each chunk of an input of any
/// length. Meanwhile one thread reads later chunks and another writes earlier ones, in order. The
/// function maps or lends its chunks; it need not wait for the work that it enqueues. On CUDA and
/// HIP, the policy's device and context are current until this returns.
///
/// The last chunk may be short. If its step does not call `keep`, an output of the input's `size`
/// gives one result for each new element, and an output of size 1 gives its one result.
///
/// Returns the number of input elements that the steps were given, once their results are written.
/// After a stop or an exception the finished steps are written too, and what was read ahead is
/// dropped. If the reader throws, all that it gave before is processed and written first.
///
/// The call returns only once the reader and the writer have, so a pipe that nobody empties holds
/// it up. To end without dropping input, have the reader return 0. When the writer is slow, the
/// steps wait for it, and the reader waits for them.
///
/// The reader and the writer touch only host memory, and this thread starts the transfers. A thread
/// that has to wait for another polls for 200 µs before it sleeps, so a fast stream keeps three
/// cores busy.
///
/// A step may `capture` the policy's stream. It must take the output's first guard before that, or
/// `unsupported` is thrown.
/// @throws std::invalid_argument if `options.slots` is out of range, or if an output of any other
/// size is used without `keep` in a short chunk.
/// @throws what the reader, the writer, `function` or the policy throws.
template <backend B, class T, class Read, class U, class Write, class Function>
std::uint64_t for_each_chunk(const B& policy, detail::chunk_source<T, Read> input,
                             detail::chunk_sink<U, Write> output, Function&& function,
                             const chunk_options& options = {}) {
  [[maybe_unused]] const auto current = detail::make_current(policy);
  const auto layout =
      detail::layout_of_chunks<Read>(policy, options,
                                     std::min(detail::chunks_per_slot<T>(input.options.size),
                                              detail::chunks_per_slot<U>(output.options.size)));
  // The writer first: nothing is read unless all the memory is there.
  detail::chunk_writer_feed<U, Write, B> writer{output, layout, policy};
  detail::chunk_reader_feed<T, Read, B> reader{input, layout, policy, options.control};
  const auto step = [&](input_chunk<T, B>& in, output_chunk<U, B>& out) {
    function(in, out);
    detail::internals::of(out).infer_count(in.size() - in.history(), input.options.size);
  };
  return detail::run_chunks(options, step, reader, writer);
}

/// The same with no output, for `function(input_chunk&)`.
template <backend B, class T, class Read, std::invocable<input_chunk<T, B>&> Function>
std::uint64_t for_each_chunk(const B& policy, detail::chunk_source<T, Read> input,
                             Function&& function, const chunk_options& options = {}) {
  [[maybe_unused]] const auto current = detail::make_current(policy);
  const auto layout = detail::layout_of_chunks<Read>(
      policy, options, detail::chunks_per_slot<T>(input.options.size));
  detail::chunk_reader_feed<T, Read, B> reader{input, layout, policy, options.control};
  return detail::run_chunks(options, function, reader);
}

}  // namespace seam
