#pragma once

// g++ names its sanitizer in a macro, and clang in a feature.
#ifdef __has_feature
#define SEAM_TEST_HAS_FEATURE(name) __has_feature(name)
#else
#define SEAM_TEST_HAS_FEATURE(name) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || SEAM_TEST_HAS_FEATURE(address_sanitizer)
#define SEAM_TEST_ASAN
#endif

#if defined(__SANITIZE_THREAD__) || SEAM_TEST_HAS_FEATURE(thread_sanitizer)
#define SEAM_TEST_TSAN
#endif
