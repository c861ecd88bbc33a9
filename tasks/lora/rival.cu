#include <cublas_v2.h>

#include <stdexcept>

using bf16 = __nv_bfloat16;

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

// y = alpha * x @ transpose(w) + beta * y. cuBLAS is column-major, so it sees each matrix transposed.
static void linear(const bf16* x, const bf16* w, bf16* y, int m, int n, int k, float alpha, float beta,
                   cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION));
  check(cublasSetStream(handle, stream));
  check(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &alpha, w, CUDA_R_16BF, k, x, CUDA_R_16BF, k, &beta, y,
                     CUDA_R_16BF, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
}

void lora(const bf16* x, const bf16* w, const bf16* a, const bf16* b, bf16* low, bf16* y, int m, int n, int k, int rank,
          float scale, cudaStream_t stream) {
  linear(x, w, y, m, n, k, 1, 0, stream);
  linear(x, a, low, m, rank, k, 1, 0, stream);
  linear(low, b, y, m, n, rank, scale, 1, stream);
}
