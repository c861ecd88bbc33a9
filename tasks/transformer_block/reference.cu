constexpr int DIM = 64;

// The length is a multiple of DIM.
__device__ double dot(const double* a, const double* b, int length) {
  double sum = 0;
  for (const double* end = a + length; a < end; a += DIM, b += DIM) {
#pragma unroll
    for (int i = 0; i < DIM; ++i) sum += a[i] * b[i];
  }
  return sum;
}

__global__ void norm(const double* x, const double* gamma, double* y, int seq, int width, double eps) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= seq) return;
  x += row * width;
  y += row * width;
  double mean = 0;
  for (int i = 0; i < width; ++i) mean += x[i];
  mean /= width;
  double squares = 0;
  for (int i = 0; i < width; ++i) squares += (x[i] - mean) * (x[i] - mean);
  const double deviation = sqrt(squares / width + eps);
  for (int i = 0; i < width; ++i) y[i] = (x[i] - mean) * gamma[i] / deviation;
}

// The grid covers y exactly.
__global__ void product(const double* x, const double* w, const double* addend, double* y, int n, int k) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = dot(x + i / n * k, w + i % n * k, k) + (addend != nullptr ? addend[i] : 0);
}

__global__ void attend(const double* qkv, double* attended, int seq, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= seq) return;
  const double* q = qkv + blockIdx.y * DIM;
  const double* k = q + width;
  const double* v = k + width;
  const int pitch = 3 * width;
  double largest = -HUGE_VAL;
  for (int j = 0; j <= i; ++j) largest = fmax(largest, dot(q + i * pitch, k + j * pitch, DIM));
  double sum[DIM] = {};
  double total = 0;
  for (int j = 0; j <= i; ++j) {
    const double weight = exp((dot(q + i * pitch, k + j * pitch, DIM) - largest) / 8);
    total += weight;
#pragma unroll
    for (int d = 0; d < DIM; ++d) sum[d] += weight * v[j * pitch + d];
  }
  const double scale = 1 / total;
#pragma unroll
  for (int d = 0; d < DIM; ++d) attended[i * width + blockIdx.y * DIM + d] = sum[d] * scale;
}

__global__ void gelu(double* hidden) {
  double& h = hidden[blockIdx.x * blockDim.x + threadIdx.x];
  h = 0.5 * h * (1 + tanh(0.7978845608028654 * (h + 0.044715 * h * h * h)));
}

void transformer_block(const double* x, const double* gamma1, const double* w_qkv, const double* w_out,
                       const double* gamma2, const double* w_up, const double* w_down, double* normed, double* qkv,
                       double* attended, double* mid, double* hidden, double* y, int seq, int heads, double eps,
                       cudaStream_t stream) {
  const int width = heads * DIM;
  const int row_blocks = (seq + 31) / 32;
  const int blocks = seq * width / 32;
  norm<<<row_blocks, 32, 0, stream>>>(x, gamma1, normed, seq, width, eps);
  product<<<3 * blocks, 32, 0, stream>>>(normed, w_qkv, nullptr, qkv, 3 * width, width);
  attend<<<dim3(row_blocks, heads), 32, 0, stream>>>(qkv, attended, seq, width);
  product<<<blocks, 32, 0, stream>>>(attended, w_out, x, mid, width, width);
  norm<<<row_blocks, 32, 0, stream>>>(mid, gamma2, normed, seq, width, eps);
  product<<<4 * blocks, 32, 0, stream>>>(normed, w_up, nullptr, hidden, 4 * width, width);
  gelu<<<4 * blocks, 32, 0, stream>>>(hidden);
  product<<<blocks, 32, 0, stream>>>(hidden, w_down, mid, y, width, 4 * width);
}
