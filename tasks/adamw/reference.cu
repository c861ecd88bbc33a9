constexpr int PER_BLOCK = 512;

__global__ void one_stretch_a_block(double* param, const double* grad, double* m, double* v, const int* t, int n,
                                    double lr, double beta1, double beta2, double eps, double decay) {
  const double first_bias = 1 - pow(beta1, double(*t));
  const double second_bias = 1 - pow(beta2, double(*t));
  const int start = blockIdx.x * PER_BLOCK;
  for (int i = start + threadIdx.x; i < min(start + PER_BLOCK, n); i += blockDim.x) {
    m[i] = beta1 * m[i] + (1 - beta1) * grad[i];
    v[i] = beta2 * v[i] + (1 - beta2) * grad[i] * grad[i];
    param[i] = param[i] * (1 - lr * decay) - lr * (m[i] / first_bias) / (sqrt(v[i] / second_bias) + eps);
  }
}

void adamw(double* param, const double* grad, double* m, double* v, const int* t, int n, double lr, double beta1,
           double beta2, double eps, double decay, cudaStream_t stream) {
  one_stretch_a_block<<<(n + PER_BLOCK - 1) / PER_BLOCK, 32, 0, stream>>>(param, grad, m, v, t, n, lr, beta1, beta2,
                                                                          eps, decay);
}
