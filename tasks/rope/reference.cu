__global__ void one_head_each(const double* x, double* y, const int* position, const double* cosine, const double* sine,
                              int dim, int row) {
  const int half = dim / 2;
  const int token = blockIdx.y;
  const long start = long(token) * row + blockIdx.x * dim;
  const int d = threadIdx.x;
  const double c = cosine[position[token] * half + d];
  const double s = sine[position[token] * half + d];
  const double a = x[start + d];
  const double b = x[start + d + half];
  y[start + d] = a * c - b * s;
  y[start + d + half] = a * s + b * c;
}

void rope(const double* x, double* y, const int* position, const double* cosine, const double* sine, int tokens,
          int heads, int dim, int row, cudaStream_t stream) {
  one_head_each<<<dim3(heads, tokens), dim / 2, 0, stream>>>(x, y, position, cosine, sine, dim, row);
}
