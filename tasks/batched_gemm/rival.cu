#include <cublas_v2.h>

#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void batched_gemm(const float* a, const float* b, float* c, int batch, int m, int n, int k, cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  const float one = 1, zero = 0;
  // cuBLAS is column-major, so it sees each matrix transposed, and c' = b' a'.
  check(cublasSgemmStridedBatched(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b, n, k * n, a, k, m * k, &zero, c,
                                  n, m * n, batch));
}
