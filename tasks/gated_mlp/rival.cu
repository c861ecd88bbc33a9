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

// cuBLAS has no gated activation.
__global__ void swiglu(const bf16* gate, bf16* up, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) up[i] = float(up[i]) * (float(gate[i]) / (1.0f + expf(-float(gate[i]))));
}

void gated_mlp(const bf16* x, const bf16* w_gate, const bf16* w_up, const bf16* w_down, bf16* gate, bf16* up, bf16* y,
               int tokens, int width, int inner, cudaStream_t stream) {
  linear(x, w_gate, gate, tokens, inner, width, 1, 0, stream);
  linear(x, w_up, up, tokens, inner, width, 1, 0, stream);
  swiglu<<<(tokens * inner + 255) / 256, 256, 0, stream>>>(gate, up, tokens * inner);
  linear(up, w_down, y, tokens, width, inner, 1, 0, stream);
}
