constexpr int STATES = 16;

__global__ void one_channel_each(const double* u, const double* delta, const double* delta_bias, const double* a,
                                 const double* b, const double* c, const double* skip, const double* gate, double* y,
                                 int seq, int dim) {
  const int d = blockIdx.x * blockDim.x + threadIdx.x;
  if (d >= dim) return;
  double h[STATES] = {};
  for (int i = 0; i < seq; ++i) {
    const size_t token = (size_t)blockIdx.y * seq + i;
    const size_t at = token * dim + d;
    const double dt = log1p(exp(delta[at] + delta_bias[d]));
    double sum = skip[d] * u[at];
#pragma unroll
    for (int s = 0; s < STATES; ++s) {
      h[s] = exp(dt * a[d * STATES + s]) * h[s] + dt * u[at] * b[token * STATES + s];
      sum += c[token * STATES + s] * h[s];
    }
    y[at] = sum * gate[at] / (1 + exp(-gate[at]));
  }
}

void selective_scan(const double* u, const double* delta, const double* delta_bias, const double* a, const double* b,
                    const double* c, const double* skip, const double* gate, double* y, int batch, int seq, int dim,
                    cudaStream_t stream) {
  one_channel_each<<<dim3((dim + 31) / 32, batch), 32, 0, stream>>>(u, delta, delta_bias, a, b, c, skip, gate, y, seq,
                                                                    dim);
}
