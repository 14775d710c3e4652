#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <seam/pipeline/pipeline_options.hpp>
#include <seam/shape/size.hpp>

namespace seam {

/// How the input of `for_each_chunk` is cut, in elements.
struct chunk_input_options {
  std::size_t size = 0;     ///< The new elements of each chunk but the last. It must be given.
  std::size_t history = 0;  ///< The earlier elements that each begins with. It may exceed `size`.
};

/// The room for each step's output, in elements.
struct chunk_output_options {
  std::size_t size = 0;  ///< It must be given.
};

namespace detail {

template <class Read, class T>
concept chunk_reader =
    std::is_invocable_r_v<std::size_t, Read&, std::span<T>, const pipeline_control&> ||
    std::is_invocable_r_v<std::size_t, Read&, std::span<T>>;

/// What `chunk_input` returns.
template <class T, class Read>
struct chunk_source {
  Read read;                    ///< The reader, or a reference to it.
  chunk_input_options options;  ///< How it is cut.
};

/// What `chunk_output` returns.
template <class T, class Write>
struct chunk_sink {
  Write write;                   ///< The writer, or a reference to it.
  chunk_output_options options;  ///< Each step's room.
};

}  // namespace detail

/// The input of `for_each_chunk`. It refers to a named `read`, and takes over a temporary one.
///
/// `read` fills the start of a span and returns the count, which may be short; 0 is the end of the
/// input. A reader that may block for long should take a `const pipeline_control&` too, and return
/// 0 once that has `stop_requested()`. One that returns what has come, and never waits to fill its
/// span, may say so with `static constexpr bool returns_early = true`. Its span then has room for
/// several small chunks, which cross the link together.
/// @throws std::invalid_argument if `options.size` is 0.
template <class T, detail::chunk_reader<T> Read>
[[nodiscard]] detail::chunk_source<T, Read> chunk_input(Read&& read,
                                                        const chunk_input_options& options) {
  detail::checked_count("chunk_input's size", options.size, 1, detail::max_bytes);
  return {std::forward<Read>(read), options};
}

/// The output of `for_each_chunk`. `write` gets each step's results in order, unless there are
/// none.
/// @throws std::invalid_argument if `options.size` is 0.
template <class T, std::invocable<std::span<const T>> Write>
[[nodiscard]] detail::chunk_sink<T, Write> chunk_output(Write&& write,
                                                        const chunk_output_options& options) {
  detail::checked_count("chunk_output's size", options.size, 1, detail::max_bytes);
  return {std::forward<Write>(write), options};
}

// Qt defines `slots` as a macro.
#pragma push_macro("slots")
#undef slots

/// The settings of `for_each_chunk`.
struct chunk_options {
  /// The chunks that each side has room for, from 2 to 4,096. It bounds how far reading runs ahead.
  /// 0 chooses 4 chunks, or 4 groups of small ones if the reader `returns_early`.
  ///
  /// Each slot also has as much pinned memory, except where it is host memory itself, as on `host`
  /// and `cuda_pinned`.
  ///
  /// A group has up to 32 chunks and 1 MiB. Chunks are grouped only if their size is a multiple of
  /// 256 bytes, and the policy can guard parts of one buffer, as the CUDA, HIP and `host` policies
  /// can. No chunk waits for input to fill its group, but on a device, chunks that came together
  /// leave together.
  std::size_t slots = 0;
  /// Counts the steps and stops the run, if it is not null. Its `total()` is 0.
  pipeline_control* control = nullptr;

  /// `slots`, for programs in which Qt has made that word a macro.
  [[nodiscard]] constexpr std::size_t slot_count() const noexcept { return slots; }
  /// A copy with another `slots`, for the same programs.
  [[nodiscard]] constexpr chunk_options with_slots(std::size_t count) const noexcept {
    chunk_options changed = *this;
    changed.slots = count;
    return changed;
  }
};

#pragma pop_macro("slots")

}  // namespace seam
