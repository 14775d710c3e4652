#pragma once

#include "support/portable/kernel.hpp"

#include <seam/seam.hpp>

#include <cstddef>
#include <string>

#ifdef __CUDACC__
#include <cublas_v2.h>

#include <memory>
#endif

// The arithmetic of one layer. nvcc compiles the CUDA policies' part of the program, and no other,
// so that part has cuBLAS and the rest a plain kernel.
namespace seam::examples::network {

// It bounds the values but never saturates, so a wrong weight shows in every later layer.
PORTABLE_KERNEL(softsign, (GLOBAL float* y), {
  const float sum = y[column];
  y[column] = sum / (1 + (sum < 0 ? -sum : sum));
});

#ifdef __CUDACC__

/// Enqueues Y = X W, where X has `rows` rows and W is square. All are stored row by row.
template <backend B>
class product {
 public:
  explicit product(const B& policy) {
    cublasHandle_t made = nullptr;
    check(cublasCreate(&made));
    handle_.reset(made);
    check(cublasSetStream(made, policy.queue()));
  }

  void operator()(std::size_t rows, std::size_t width, const auto& x, const auto& w,
                  const auto& y) const {
    const float one = 1, zero = 0;
    const int m = static_cast<int>(rows), n = static_cast<int>(width);
    // cuBLAS reads by columns, so it sees each matrix transposed, and the factors change places.
    check(cublasSgemm(handle_.get(), CUBLAS_OP_N, CUBLAS_OP_N, n, m, n, &one, w.data(), n, x.data(),
                      n, &zero, y.data(), n));
  }

 private:
  static void check(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    throw error{std::string{"cuBLAS failed: "} + cublasGetStatusString(status)};
  }

  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle_{nullptr, cublasDestroy};
};

#else

PORTABLE_KERNEL(multiply,
                (GLOBAL const float* x, GLOBAL const float* w, GLOBAL float* y,
                 unsigned long width),
                {
                  float sum = 0;
                  for (unsigned long k = 0; k < width; ++k) {
                    sum += x[row * width + k] * w[k * width + column];
                  }
                  y[row * width + column] = sum;
                });

/// Enqueues Y = X W, where X has `rows` rows and W is square. All are stored row by row.
template <backend B>
class product {
 public:
  explicit product(const B& policy) : launch_{policy} {}

  void operator()(std::size_t rows, std::size_t width, const auto& x, const auto& w,
                  const auto& y) const {
    launch_(rows, width, x, w, y, width);
  }

 private:
  launcher<multiply, B> launch_;
};

#endif

}  // namespace seam::examples::network
