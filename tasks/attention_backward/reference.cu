constexpr int DIM = 64;

struct Inputs {
  const double *q, *k, *v, *out, *lse, *dout;

  __device__ static double dot(const double* a, const double* b) {
    double sum = 0;
#pragma unroll
    for (int d = 0; d < DIM; ++d) sum += a[d] * b[d];
    return sum;
  }

  // These take rows of the whole tensors.
  __device__ double p(size_t i, size_t j) const { return exp(dot(q + i * DIM, k + j * DIM) / 8 - lse[i]); }
  __device__ double delta(size_t i) const { return dot(dout + i * DIM, out + i * DIM); }
  __device__ double ds(size_t i, size_t j, double p) const {
    return p * (dot(dout + i * DIM, v + j * DIM) - delta(i)) / 8;
  }
};

__device__ void add_scaled(double* sum, double factor, const double* row) {
#pragma unroll
  for (int d = 0; d < DIM; ++d) sum[d] += factor * row[d];
}

__global__ void one_position_each(Inputs in, double* dq, double* dk, double* dv, int seq) {
  const int position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position >= seq) return;
  const size_t first = (size_t)blockIdx.y * seq;
  const size_t own = first + position;
  double q_sum[DIM] = {};
  double k_sum[DIM] = {};
  double v_sum[DIM] = {};
  for (size_t j = first; j <= own; ++j) add_scaled(q_sum, in.ds(own, j, in.p(own, j)), in.k + j * DIM);
  for (size_t i = first + seq; i-- > own;) {
    const double p = in.p(i, own);
    add_scaled(k_sum, in.ds(i, own, p), in.q + i * DIM);
    add_scaled(v_sum, p, in.dout + i * DIM);
  }
#pragma unroll
  for (int d = 0; d < DIM; ++d) {
    dq[own * DIM + d] = q_sum[d];
    dk[own * DIM + d] = k_sum[d];
    dv[own * DIM + d] = v_sum[d];
  }
}

void attention_backward(const double* q, const double* k, const double* v, const double* out, const double* lse,
                        const double* dout, double*, double* dq, double* dk, double* dv, int heads, int seq,
                        cudaStream_t stream) {
  one_position_each<<<dim3((seq + 31) / 32, heads), 32, 0, stream>>>({q, k, v, out, lse, dout}, dq, dk, dv, seq);
}
