// A counting sort, cut into stretches so that a GPU ends it in good time. `places` is indexed [digit][stretch].
constexpr int STRETCH = 1000;

__global__ void count_stretches(const unsigned* keys, int* places, int n, int shift, int stretches) {
  const int stretch = blockIdx.x * blockDim.x + threadIdx.x;
  if (stretch >= stretches) return;
  for (int i = stretch * STRETCH; i < min(n, (stretch + 1) * STRETCH); ++i) {
    ++places[(keys[i] >> shift) % 256 * stretches + stretch];
  }
}

__global__ void counts_to_places(int* places, int count) {
  int place = 0;
  for (int i = 0; i < count; ++i) {
    const int keys = places[i];
    places[i] = place;
    place += keys;
  }
}

__global__ void move_stretches(const unsigned* keys, unsigned* sorted, int* places, int n, int shift, int stretches) {
  const int stretch = blockIdx.x * blockDim.x + threadIdx.x;
  if (stretch >= stretches) return;
  for (int i = stretch * STRETCH; i < min(n, (stretch + 1) * STRETCH); ++i) {
    sorted[places[(keys[i] >> shift) % 256 * stretches + stretch]++] = keys[i];
  }
}

void radix_pass(const unsigned* keys, unsigned* sorted, int n, int shift, cudaStream_t stream) {
  const int stretches = (n + STRETCH - 1) / STRETCH;
  int* places = nullptr;
  cudaMalloc(&places, 256 * stretches * sizeof(int));
  cudaMemsetAsync(places, 0, 256 * stretches * sizeof(int), stream);
  count_stretches<<<(stretches + 31) / 32, 32, 0, stream>>>(keys, places, n, shift, stretches);
  counts_to_places<<<1, 1, 0, stream>>>(places, 256 * stretches);
  move_stretches<<<(stretches + 31) / 32, 32, 0, stream>>>(keys, sorted, places, n, shift, stretches);
  cudaFree(places);
}
