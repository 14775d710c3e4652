#pragma once

namespace seam {

/// How finely host and device share an SVM allocation.
enum class svm_grain : unsigned char {
  coarse,   ///< They take turns, and the guards map and unmap.
  fine,     ///< They may hold different bytes at once, and the guards make no map call.
  atomics,  ///< Fine-grained, and atomic operations work across the two.
};

inline constexpr svm_grain coarse = svm_grain::coarse;    ///< Short for `svm_grain::coarse`.
inline constexpr svm_grain fine = svm_grain::fine;        ///< Short for `svm_grain::fine`.
inline constexpr svm_grain atomics = svm_grain::atomics;  ///< Short for `svm_grain::atomics`.

}  // namespace seam
