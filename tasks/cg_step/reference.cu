constexpr int STRANDS = 256;

__global__ void apply(const double* p, double* q, int nx, int ny, int nz) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= nx * ny * nz) return;
  const int sizes[3] = {nx, ny, nz};
  double sum = 6 * p[i];
  for (int axis = 0, step = 1; axis < 3; step *= sizes[axis++]) {
    const int at = i / step % sizes[axis];
    if (at > 0) sum -= p[i - step];
    if (at < sizes[axis] - 1) sum -= p[i + step];
  }
  q[i] = sum;
}

__global__ void dot(const double* a, const double* b, double* result, int n) {
  __shared__ double strands[STRANDS];
  double sum = 0;
  for (int i = threadIdx.x; i < n; i += STRANDS) sum += a[i] * b[i];
  strands[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int strand = 1; strand < STRANDS; ++strand) sum += strands[strand];
  *result = sum;
}

__global__ void advance(double* x, double* r, const double* p, const double* q, const double* rr, const double* pq,
                        int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n || *pq == 0) return;
  const double alpha = *rr / *pq;
  x[i] += alpha * p[i];
  r[i] -= alpha * q[i];
}

__global__ void turn(const double* r, double* p, const double* rr, const double* new_rr, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) p[i] = r[i] + (*rr == 0 ? 0 : *new_rr / *rr) * p[i];
}

void cg_step(double* x, double* r, double* p, double* q, double* dots, double* residual, int nx, int ny, int nz,
             cudaStream_t stream) {
  const int n = nx * ny * nz;
  const int blocks = (n + 255) / 256;
  double* rr = dots;
  double* pq = dots + 1;
  apply<<<blocks, 256, 0, stream>>>(p, q, nx, ny, nz);
  dot<<<1, STRANDS, 0, stream>>>(r, r, rr, n);
  dot<<<1, STRANDS, 0, stream>>>(p, q, pq, n);
  advance<<<blocks, 256, 0, stream>>>(x, r, p, q, rr, pq, n);
  dot<<<1, STRANDS, 0, stream>>>(r, r, residual, n);
  turn<<<blocks, 256, 0, stream>>>(r, p, rr, residual, n);
}
