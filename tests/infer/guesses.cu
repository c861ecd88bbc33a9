// Launchers that a careless guess would wrong, and look-alikes with bugs of their own.

__global__ void rows_kernel(float* v, int pitch) { v[blockIdx.x * pitch + threadIdx.x] += 1; }
void rows(float* v, int n, int pitch) { rows_kernel<<<n, 64>>>(v, pitch); }

__global__ void racy_total_kernel(const float* x, float* total, int stride) { *total += x[blockIdx.x * stride]; }
void racy_total(const float* x, float* total, int n, int stride) { racy_total_kernel<<<n, 1>>>(x, total, stride); }

__global__ void pairs_kernel(const int* row, const int* col, float* y) {
  y[row[blockIdx.x] / 2 + col[blockIdx.x] / 2] = blockIdx.x;
}
void pairs(const int* row, const int* col, float* y, int n) { pairs_kernel<<<n, 1>>>(row, col, y); }

__global__ void tiles_kernel(unsigned* y, int n) {
  __shared__ __align__(16) unsigned tile[32];
  int i = blockIdx.x * 32 + threadIdx.x;
  if (i >= n) return;
  tile[threadIdx.x] = i;
  __syncwarp();
  unsigned row = __cvta_generic_to_shared(tile + threadIdx.x % 8 * 4);
  asm volatile("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%0}, [%1];" : "=r"(y[i]) : "r"(row));
}
void tiles(unsigned* y, int n) { tiles_kernel<<<(n + 31) / 32, 32>>>(y, n); }

__global__ void tally_kernel(float* sums, int n) {
  if (blockIdx.x * blockDim.x + threadIdx.x < n) atomicAdd(sums + threadIdx.x % 4, 1.0f);
}
void tally(float* sums, int n) { tally_kernel<<<(n + 63) / 64, 64>>>(sums, n); }

__global__ void pixels_kernel(float* image, int pitch_bytes) {
  float* row = (float*)((char*)image + blockIdx.y * pitch_bytes);
  row[blockIdx.x] += 1;
}
void pixels(float* image, int width, int height, int pitch_bytes) {
  pixels_kernel<<<dim3(width, height), 1>>>(image, pitch_bytes);
}

// The grid has a block for each of rows * rows elements, where rows * cols are meant.
__global__ void square_kernel(const float* x, float* y, int count) {
  if (blockIdx.x < count) y[blockIdx.x] = x[blockIdx.x];
}
void square(int rows, int cols) {
  float *x, *y;
  cudaMalloc(&x, rows * cols * sizeof(float));
  cudaMalloc(&y, rows * cols * sizeof(float));
  square_kernel<<<rows * rows, 1>>>(x, y, rows * cols);
}

// Writes the tile below the first row and right of the first column. Its rows overlap if `cols` is under 16.
__global__ void corner_kernel(float* m, int cols) { m[(threadIdx.y + 1) * cols + threadIdx.x + 1] = threadIdx.y; }
void corner(float* m, int cols) { corner_kernel<<<1, dim3(16, 16)>>>(m, cols); }

// For whole tiles only: threads beyond the edge leave before they have filled their part.
__global__ void flip_kernel(const float2* x, float2* y, int cols) {
  __shared__ float2 tile[2][32];
  const int pair = blockIdx.x * 32 + threadIdx.x;
  if (2 * pair >= cols) return;
  const int at = (blockIdx.y * 2 + threadIdx.y) * (cols / 2) + pair;
  tile[threadIdx.y][threadIdx.x] = x[at];
  __syncthreads();
  y[at] = tile[threadIdx.y][31 - threadIdx.x];
}
void flip(const float* x, float* y, int rows, int cols) {
  flip_kernel<<<dim3((cols + 63) / 64, (rows + 1) / 2), dim3(32, 2)>>>((const float2*)x, (float2*)y, cols);
}

__global__ void any_kernel(const bool* flags, bool* found) {
  if (flags[blockIdx.x]) *found = true;
}
void any_set(const bool* flags, bool* found, int n) { any_kernel<<<n, 1>>>(flags, found); }

// The grid's x goes by `m`, and the kernel's by `n`.
__global__ void swapped_kernel(const float* x, float* y, int n) {
  const int at = (blockIdx.y * 8 + threadIdx.y) * n + blockIdx.x * 8 + threadIdx.x;
  y[at] = x[at];
}
void swapped(const float* x, float* y, int m, int n) { swapped_kernel<<<dim3(m / 8, n / 8), dim3(8, 8)>>>(x, y, n); }
