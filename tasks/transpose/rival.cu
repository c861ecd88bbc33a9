#include <cublas_v2.h>

#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

void transpose(const float* x, float* y, int rows, int cols, cudaStream_t stream) {
  static cublasHandle_t handle = nullptr;
  if (handle == nullptr) check(cublasCreate(&handle));
  check(cublasSetStream(handle, stream));
  const float one = 1, zero = 0;
  check(cublasSgeam(handle, CUBLAS_OP_T, CUBLAS_OP_T, rows, cols, &one, x, cols, &zero, x, cols, y, rows));
}
