#include <cuda_runtime.h>

constexpr int ROWS_PER_BLOCK = 4;
constexpr int COLUMN_STRANDS = 32;

__device__ float warp_sum(float value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(0xffffffff, value, offset);
  return value;
}

// One warp for each row: the two averages, then the result.
__global__ void input_gradient_kernel(const float* dy, const float* x, const float* gamma, const float* mean,
                                      const float* rstd, float* dx, int rows, int cols) {
  const int row = blockIdx.x * ROWS_PER_BLOCK + threadIdx.y;
  if (row >= rows) return;
  const size_t first = (size_t)row * cols;
  const float centre = mean[row];
  const float scale = rstd[row];

  float sum_g = 0.0f;
  float sum_gz = 0.0f;
  for (int i = threadIdx.x; i < cols; i += 32) {
    const float g = dy[first + i] * gamma[i];
    sum_g += g;
    sum_gz += g * ((x[first + i] - centre) * scale);
  }
  const float average_g = warp_sum(sum_g) / cols;
  const float average_gz = warp_sum(sum_gz) / cols;

  for (int i = threadIdx.x; i < cols; i += 32) {
    const float z = (x[first + i] - centre) * scale;
    dx[first + i] = scale * (dy[first + i] * gamma[i] - average_g - z * average_gz);
  }
}

// Each block sums 32 columns. Its warps take rows in turn.
__global__ void weight_gradient_kernel(const float* dy, const float* x, const float* mean, const float* rstd,
                                       float* dgamma, float* dbeta, int rows, int cols) {
  __shared__ float gamma_parts[COLUMN_STRANDS][32];
  __shared__ float beta_parts[COLUMN_STRANDS][32];
  const int col = blockIdx.x * 32 + threadIdx.x;

  float gamma_sum = 0.0f;
  float beta_sum = 0.0f;
  for (int row = threadIdx.y; row < rows && col < cols; row += COLUMN_STRANDS) {
    const size_t at = (size_t)row * cols + col;
    gamma_sum += dy[at] * ((x[at] - mean[row]) * rstd[row]);
    beta_sum += dy[at];
  }
  gamma_parts[threadIdx.y][threadIdx.x] = gamma_sum;
  beta_parts[threadIdx.y][threadIdx.x] = beta_sum;
  __syncthreads();

  if (threadIdx.y > 0 || col >= cols) return;
  for (int strand = 1; strand < COLUMN_STRANDS; ++strand) {
    gamma_sum += gamma_parts[strand][threadIdx.x];
    beta_sum += beta_parts[strand][threadIdx.x];
  }
  dgamma[col] = gamma_sum;
  dbeta[col] = beta_sum;
}

void layernorm_backward(const float* dy, const float* x, const float* gamma, const float* mean, const float* rstd,
                        float* dx, float* dgamma, float* dbeta, int rows, int cols, cudaStream_t stream) {
  input_gradient_kernel<<<(rows + ROWS_PER_BLOCK - 1) / ROWS_PER_BLOCK, dim3(32, ROWS_PER_BLOCK), 0, stream>>>(
      dy, x, gamma, mean, rstd, dx, rows, cols);
  weight_gradient_kernel<<<(cols + 31) / 32, dim3(32, COLUMN_STRANDS), 0, stream>>>(dy, x, mean, rstd, dgamma, dbeta,
                                                                                    rows, cols);
}
