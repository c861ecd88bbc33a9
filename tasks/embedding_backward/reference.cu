__global__ void one_token_a_block(const double* dy, const int* ids, double* dtable, int dim) {
  const double* from = dy + (size_t)blockIdx.x * dim;
  double* to = dtable + (size_t)ids[blockIdx.x] * dim;
  for (int d = threadIdx.x; d < dim; d += blockDim.x) atomicAdd(&to[d], from[d]);
}

void embedding_backward(const double* dy, const int* ids, double* dtable, int tokens, int, int dim,
                        cudaStream_t stream) {
  one_token_a_block<<<tokens, 32, 0, stream>>>(dy, ids, dtable, dim);
}
