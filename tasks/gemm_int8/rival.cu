#include <cublas_v2.h>

#include <cstdint>
#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void gemm_int8(const int8_t* x, const int8_t* w, int* y, int m, int n, int k, cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  const int one = 1, zero = 0;
  // cuBLAS is column-major, so it sees each matrix transposed, and y' = w x'.
  check(cublasGemmEx(handle, CUBLAS_OP_T, CUBLAS_OP_N, n, m, k, &one, w, CUDA_R_8I, k, x, CUDA_R_8I, k, &zero, y,
                     CUDA_R_32I, n, CUBLAS_COMPUTE_32I, CUBLAS_GEMM_DEFAULT));
}
