#include <cublas_v2.h>

#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

// The default math mode keeps to fp32, with no TF32.
void sgemm(const float* a, const float* b, float* c, int m, int n, int k, float alpha, float beta,
           cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  // cuBLAS is column-major, so it sees each matrix transposed, and c' = b' a'.
  check(cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &alpha, b, n, a, k, &beta, c, n));
}
