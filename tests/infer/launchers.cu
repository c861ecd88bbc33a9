// Launchers whose tasks the tests work out. Each guilty one has an innocent look-alike beside it.

__global__ void axpy_kernel(float a, const float* __restrict__ x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
void axpy(float a, const float* x, float* y, int n, int block_size, cudaStream_t stream = 0) {
  axpy_kernel<<<(n + block_size - 1) / block_size, block_size, 0, stream>>>(a, x, y, n);
}

__global__ void roots_kernel(const float4* x, float4* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (4 * i < n) y[i] = make_float4(sqrtf(x[i].x), sqrtf(x[i].y), sqrtf(x[i].z), sqrtf(x[i].w));
}
void roots(const float* x, float* y, int n) { roots_kernel<<<(n + 511) / 512, 128>>>((const float4*)x, (float4*)y, n); }

__global__ void one_too_far_kernel(const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i <= n) y[i] = 2 * x[i];
}
void one_too_far(const float* x, float* y, int n) { one_too_far_kernel<<<(n + 127) / 128, 128>>>(x, y, n); }

__global__ void always_too_far_kernel(const float* x, float* y, int n) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i <= n; i += gridDim.x * blockDim.x) y[i] = 2 * x[i];
}
void always_too_far(const float* x, float* y, int n) { always_too_far_kernel<<<8, 128>>>(x, y, n); }

__global__ void twice_kernel(const float* x, float* y) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] = 2 * x[i];
}
void unguarded(const float* x, float* y, int n) { twice_kernel<<<(n + 127) / 128, 128>>>(x, y); }
void whole_blocks(const float* x, float* y, int n) { twice_kernel<<<n / 128, 128>>>(x, y); }

__global__ void convolve_kernel(const float* x, const float* w, float* y, int n, int radius) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  float sum = 0;
  for (int j = 0; j <= 2 * radius; ++j) sum += w[j] * x[i + j];
  y[i] = sum;
}
void convolve(const float* x, const float* w, float* y, int n, int radius) {
  convolve_kernel<<<(n + 63) / 64, 64>>>(x, w, y, n, radius);
}

__global__ void partial_sums(const float* x, float* sums, int n, int step) {
  __shared__ float tile[128];
  float sum = 0;
  for (int i = blockIdx.x * 128 + threadIdx.x; i < n; i += step) sum += x[i];
  tile[threadIdx.x] = sum;
  for (int half = 64; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) tile[threadIdx.x] += tile[threadIdx.x + half];
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = tile[0];
}
void sum(const float* x, float* partials, float* total, int n) {
  int blocks = (n + 127) / 128;
  partial_sums<<<blocks, 128>>>(x, partials, n, blocks * 128);
  partial_sums<<<1, 128>>>(partials, total, blocks, 128);
}

__global__ void gemm_kernel(int m, int n, int k, const float* a, int lda, const float* b, float* c) {
  int col = blockIdx.x * 16 + threadIdx.x;
  int row = blockIdx.y * 16 + threadIdx.y;
  if (row >= m || col >= n) return;
  float sum = 0;
  for (int i = 0; i < k; ++i) sum += a[row * lda + i] * b[i * n + col];
  c[row * n + col] = sum;
}
void gemm(int m, int n, int k, const float* a, int lda, const float* b, float* c) {
  gemm_kernel<<<dim3((n + 15) / 16, (m + 15) / 16), dim3(16, 16)>>>(m, n, k, a, lda, b, c);
}

__global__ void embed_kernel(const int* tokens, const float* table, float* out, int width) {
  out[blockIdx.x * width + threadIdx.x] = table[tokens[blockIdx.x] * width + threadIdx.x];
}
void embed(const int* tokens, const float* table, float* out, int count, int width) {
  embed_kernel<<<count, width>>>(tokens, table, out, width);
}

__global__ void scatter_kernel(const float* x, const int* to, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[to[i]] = x[i];
}
void scatter(const float* x, const int* to, float* y, int n) { scatter_kernel<<<(n + 63) / 64, 64>>>(x, to, y, n); }

__global__ void spmv_kernel(const int* starts, const int* columns, const float* values, const float* x, float* y,
                            int rows) {
  int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int at = starts[row]; at < starts[row + 1]; ++at) sum += values[at] * x[columns[at]];
  y[row] = sum;
}
void spmv(const int* starts, const int* columns, const float* values, const float* x, float* y, int rows, int nnz) {
  spmv_kernel<<<(rows + 63) / 64, 64>>>(starts, columns, values, x, y, rows);
}

__global__ void count_kernel(const int* keys, unsigned* counts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(counts + keys[i], 1U);
}
void count(const int* keys, unsigned* counts, int n, int bins) { count_kernel<<<(n + 63) / 64, 64>>>(keys, counts, n); }

__global__ void racy_count_kernel(const int* keys, unsigned* counts, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) ++counts[keys[i]];
}
void racy_count(const int* keys, unsigned* counts, int n) { racy_count_kernel<<<(n + 63) / 64, 64>>>(keys, counts, n); }
