__global__ void one_byte_each(const unsigned char* data, unsigned* counts, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) atomicAdd(&counts[data[i]], 1u);
}

void histogram(const unsigned char* data, unsigned* counts, int n, cudaStream_t stream) {
  cudaMemsetAsync(counts, 0, 256 * sizeof(unsigned), stream);
  one_byte_each<<<(n + 255) / 256, 256, 0, stream>>>(data, counts, n);
}
