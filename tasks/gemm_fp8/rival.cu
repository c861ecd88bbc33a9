#include <cublasLt.h>
#include <cuda_fp8.h>

#include <stdexcept>

static void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasLtGetStatusString(status));
}

// cuBLASLt is column-major, so it sees each matrix transposed, and y' = w x'. It needs an Ada GPU or a later one.
void gemm_fp8(const __nv_fp8_e4m3* x, const __nv_fp8_e4m3* w, const float* x_scale, const float* w_scale,
              __nv_bfloat16* y, int m, int n, int k, cudaStream_t stream) {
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
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, w_scale);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, x_scale);

  cublasLtMatrixLayoutOpaque_t w_layout, x_layout, y_layout;
  check(cublasLtMatrixLayoutInit(&w_layout, CUDA_R_8F_E4M3, k, n, k));
  check(cublasLtMatrixLayoutInit(&x_layout, CUDA_R_8F_E4M3, k, m, k));
  check(cublasLtMatrixLayoutInit(&y_layout, CUDA_R_16BF, n, m, n));
  const float one = 1, zero = 0;
  check(cublasLtMatmul(handle, &product, &one, w, &w_layout, x, &x_layout, &zero, y, &y_layout, y, &y_layout, nullptr,
                       space, space_bytes, stream));
}
