#include <cuda_bf16.h>
#include <cuda_runtime.h>

using bf16 = __nv_bfloat16;

constexpr int STATES = 16;
constexpr int BLOCK_SIZE = 64;
constexpr int TILE_STEPS = 32;

// Each thread keeps one channel's states in registers, and walks along the sequence. All channels share b and c, which
// pass through shared memory.
__global__ void scan_kernel(const bf16* u, const bf16* delta, const float* delta_bias, const float* a, const bf16* b,
                            const bf16* c, const float* skip, const bf16* gate, bf16* y, int seq, int dim) {
  __shared__ __align__(16) float b_tile[TILE_STEPS][STATES];
  __shared__ __align__(16) float c_tile[TILE_STEPS][STATES];
  const int channel = blockIdx.x * BLOCK_SIZE + threadIdx.x;
  const size_t first_token = (size_t)blockIdx.y * seq;

  float rate[STATES];
  float state[STATES] = {};
  for (int s = 0; s < STATES; ++s) rate[s] = a[min(channel, dim - 1) * STATES + s];

  for (int start = 0; start < seq; start += TILE_STEPS) {
    const int steps = min(TILE_STEPS, seq - start);
    for (int i = threadIdx.x; i < steps * STATES; i += BLOCK_SIZE) {
      b_tile[i / STATES][i % STATES] = __bfloat162float(b[(first_token + start) * STATES + i]);
      c_tile[i / STATES][i % STATES] = __bfloat162float(c[(first_token + start) * STATES + i]);
    }
    __syncthreads();

    for (int step = 0; step < steps && channel < dim; ++step) {
      const size_t at = (first_token + start + step) * dim + channel;
      const float input = __bfloat162float(u[at]);
      const float dt = log1pf(expf(__bfloat162float(delta[at]) + delta_bias[channel]));
      const float g = __bfloat162float(gate[at]);
      float sum = skip[channel] * input;
      for (int s = 0; s < STATES; ++s) {
        state[s] = expf(dt * rate[s]) * state[s] + dt * input * b_tile[step][s];
        sum += c_tile[step][s] * state[s];
      }
      y[at] = __float2bfloat16(sum * (g / (1.0f + expf(-g))));
    }
    __syncthreads();
  }
}

void selective_scan(const bf16* u, const bf16* delta, const float* delta_bias, const float* a, const bf16* b,
                    const bf16* c, const float* skip, const bf16* gate, bf16* y, int batch, int seq, int dim,
                    cudaStream_t stream) {
  const dim3 grid((dim + BLOCK_SIZE - 1) / BLOCK_SIZE, batch);
  scan_kernel<<<grid, BLOCK_SIZE, 0, stream>>>(u, delta, delta_bias, a, b, c, skip, gate, y, seq, dim);
}
