constexpr int STRANDS = 32;

// A row is cut into strands, since one thread would take long over a whole vocabulary.
__global__ void one_row_a_block(const double* logits, const int* target, double* loss, int vocab) {
  __shared__ double maxima[STRANDS];
  __shared__ double sums[STRANDS];
  logits += (size_t)blockIdx.x * vocab;
  double largest = logits[0];
  for (int i = threadIdx.x; i < vocab; i += STRANDS) largest = fmax(largest, logits[i]);
  maxima[threadIdx.x] = largest;
  __syncthreads();
  for (const double own : maxima) largest = fmax(largest, own);
  double sum = 0;
  for (int i = threadIdx.x; i < vocab; i += STRANDS) sum += exp(logits[i] - largest);
  sums[threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int strand = 1; strand < STRANDS; ++strand) sum += sums[strand];
  loss[blockIdx.x] = log(sum) + (largest - logits[target[blockIdx.x]]);
}

void cross_entropy(const double* logits, const int* target, double* loss, int rows, int vocab, cudaStream_t stream) {
  one_row_a_block<<<rows, STRANDS, 0, stream>>>(logits, target, loss, vocab);
}
