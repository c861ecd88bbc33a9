__global__ void exact(const int* keys, unsigned* counts, int n) {
  for (int i = threadIdx.x; i < n; i += 32) atomicAdd(&counts[keys[i]], 1);
}

void histogram(const int* keys, unsigned* counts, int n) {
  cudaMemset(counts, 0, 64 * sizeof(unsigned));
  exact<<<1, 32>>>(keys, counts, n);
}
