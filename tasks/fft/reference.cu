// Decimation in frequency, in Stockham's order: each pass splits every transform into those of its even and its odd
// frequencies, and leaves `stride` of them interleaved. The plain double sum would take n / log n times as long.
__global__ void roots_of_unity(double2* roots, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n / 2) roots[i] = {cospi(2.0 * i / n), -sinpi(2.0 * i / n)};
}

__global__ void split(const double2* from, double2* to, const double2* roots, int n, int stride) {
  from += (size_t)blockIdx.x * n;
  to += (size_t)blockIdx.x * n;
  for (int i = threadIdx.x; i < n / 2; i += blockDim.x) {
    const int group = i / stride * stride;
    const double2 a = from[i];
    const double2 b = from[i + n / 2];
    const double2 root = roots[group];
    to[i + group] = {a.x + b.x, a.y + b.y};
    to[i + group + stride] = {(a.x - b.x) * root.x - (a.y - b.y) * root.y, (a.x - b.x) * root.y + (a.y - b.y) * root.x};
  }
}

void fft(const double* x, double* y, int batch, int n, cudaStream_t stream) {
  double2* roots = nullptr;
  double2* spare = nullptr;
  cudaMalloc(&roots, sizeof(double2) * n / 2);
  cudaMalloc(&spare, sizeof(double2) * batch * n);
  roots_of_unity<<<(n / 2 + 31) / 32, 32, 0, stream>>>(roots, n);
  const double2* from = (const double2*)x;
  for (int stride = 1; stride < n; stride *= 2) {
    const bool has_even_passes_after = __builtin_ctz(n / stride) % 2 == 1;
    double2* to = has_even_passes_after ? (double2*)y : spare;
    split<<<batch, 32, 0, stream>>>(from, to, roots, n, stride);
    from = to;
  }
  cudaFree(spare);
  cudaFree(roots);
}
