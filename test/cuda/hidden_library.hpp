#pragma once

// A library with hidden visibility, and so with its own copy of every inline variable. The
// parameters are plain pointers, or the functions could not be exported.
extern "C" {

/// Fills a `buffer<int, cuda_device>` with 0.
[[gnu::visibility("default")]] void fill_in_library(void* buffer);

/// Pins `count` ints with a `cuda_pinned`, and leaves the result in a `pinned_range`.
[[gnu::visibility("default")]] void pin_in_library(int* first, unsigned count, const void* policy,
                                                   void* result);
}
