#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include <seam/platform/modules.hpp>

// State that exists once in the process, however seam is linked.
//
// An inline variable is not enough. Hidden visibility, a version script or `dlopen` gives each
// library its own copy. So every module that includes this header has a pointer of its own, and an
// ELF note that leads to it. The modules find each other's notes and agree on one list of objects.

namespace seam::detail {

struct shared_object {
  char name[48] = {};  // Not a std::string: modules may use different standard libraries.
  shared_object* next = nullptr;
};

using shared_list = std::atomic<shared_object*>;

#if defined(__linux__) && defined(__LP64__) && !defined(__CUDA_ARCH__) && \
    !defined(__HIP_DEVICE_COMPILE__) && !defined(__SYCL_DEVICE_ONLY__)

asm(R"(
  .pushsection .bss
  .balign 8
7357: .zero 8
  .popsection
  .pushsection .note.seam, "a", %note
  .balign 4
  .long 5, 4, 1
  .asciz "seam"
  .balign 4
  .long 7357b - .
  .popsection
)");

/// Points every module at the list that the first one has, or else at `offered`.
inline shared_list* agree_on_list(shared_list* offered) {
  for_each_segment(loaded_segment::notes, [&](const loaded_segment& segment, char* start) {
    const std::size_t step = segment.alignment == 8 ? 8 : 4;
    const auto padded = [step](std::size_t bytes) { return (bytes + step - 1) / step * step; };
    std::uint32_t sizes[3];  // Of the name and of the contents, and then the note's type.
    for (char* note = start; note + sizeof sizes < start + segment.size;) {
      std::memcpy(sizes, note, sizeof sizes);
      char* const contents = note + padded(sizeof sizes + sizes[0]);
      if (sizes[0] == 5 && std::strcmp(note + sizeof sizes, "seam") == 0) {
        std::int32_t distance = 0;
        std::memcpy(&distance, contents, sizeof distance);
        auto& pointer = *reinterpret_cast<std::atomic<shared_list*>*>(contents + distance);
        if (shared_list* known = nullptr; !pointer.compare_exchange_strong(known, offered)) {
          offered = known;
        }
      }
      note = contents + padded(sizes[1]);
    }
  });
  return offered;
}

#else

inline shared_list* agree_on_list(shared_list* offered) { return offered; }

#endif

/// Not by `new`, which may throw, and which a program may count or replace.
template <class T>
T* make_permanent() noexcept {
  void* const memory = std::malloc(sizeof(T));
  if (memory == nullptr) std::abort();
  return ::new (memory) T{};
}

inline shared_list& process_list() noexcept {
  static shared_list& list = *[] {
    auto* const offered = make_permanent<shared_list>();
    shared_list* const agreed = agree_on_list(offered);
    if (agreed != offered) std::free(offered);
    return agreed;
  }();
  return list;
}

// Out of line, so that `process_wide` is small enough to be inlined into the pool's fast path.
template <class T>
[[gnu::noinline]] T& find_or_make_shared(const char* name) noexcept {
  struct entry : shared_object {
    T object;
  };
  auto* const fresh = make_permanent<entry>();
  // Modules that were built for another layout of `T` keep to themselves.
  std::snprintf(fresh->name, sizeof fresh->name, "%s %zu", name, sizeof(T));
  shared_list& list = process_list();
  fresh->next = list.load();
  do {
    for (shared_object* each = fresh->next; each != nullptr; each = each->next) {
      if (std::strcmp(each->name, fresh->name) != 0) continue;
      fresh->~entry();
      std::free(fresh);
      return static_cast<entry*>(each)->object;
    }
  } while (!list.compare_exchange_strong(fresh->next, fresh));
  return fresh->object;
}

/// The process's one `T`, which is known by `T::name`. It is never destroyed.
template <class T>
[[gnu::always_inline]] inline T& process_wide() noexcept {
  static T& found = find_or_make_shared<T>(T::name);
  return found;
}

}  // namespace seam::detail
