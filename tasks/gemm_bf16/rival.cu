#include <cublasLt.h>

#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasLtGetStatusString(status));
}

// cuBLASLt is column-major, so it sees each matrix transposed, and y' = w x'. With no algorithm named, it picks its
// own.
void gemm_bf16(const __nv_bfloat16* x, const __nv_bfloat16* w, const __nv_bfloat16* bias, __nv_bfloat16* y, int m,
               int n, int k, cudaStream_t stream) {
  constexpr size_t space_bytes = 32 << 20;
  static cublasLtHandle_t handle = nullptr;
  static void* space = nullptr;
  if (handle == nullptr) {
    if (cudaMalloc(&space, space_bytes) != cudaSuccess) throw std::runtime_error("no memory for cuBLASLt");
    check(cublasLtCreate(&handle));
  }

  cublasLtMatmulDescOpaque_t product;
  const auto set = [&](cublasLtMatmulDescAttributes_t name, auto value) {
    check(cublasLtMatmulDescSetAttribute(&product, name, &value, sizeof value));
  };
  check(cublasLtMatmulDescInit(&product, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
  set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);

  cublasLtMatrixLayoutOpaque_t w_layout, x_layout, y_layout;
  check(cublasLtMatrixLayoutInit(&w_layout, CUDA_R_16BF, k, n, k));
  check(cublasLtMatrixLayoutInit(&x_layout, CUDA_R_16BF, k, m, k));
  check(cublasLtMatrixLayoutInit(&y_layout, CUDA_R_16BF, n, m, n));
  const float one = 1, zero = 0;
  check(cublasLtMatmul(handle, &product, &one, w, &w_layout, x, &x_layout, &zero, y, &y_layout, y, &y_layout, nullptr,
                       space, space_bytes, stream));
}
