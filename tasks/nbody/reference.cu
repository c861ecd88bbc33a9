__global__ void one_target_each(const double* target, const double* source, const double* mass, double* acceleration,
                                int targets, int sources, double softening) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= targets) return;
  double sum[3] = {};
  for (int j = 0; j < sources; ++j) {
    double d[3];
    double squared = softening * softening;
    for (int axis = 0; axis < 3; ++axis) {
      d[axis] = source[3 * j + axis] - target[3 * i + axis];
      squared += d[axis] * d[axis];
    }
    const double pull = mass[j] / (squared * sqrt(squared));
    for (int axis = 0; axis < 3; ++axis) sum[axis] += pull * d[axis];
  }
  for (int axis = 0; axis < 3; ++axis) acceleration[3 * i + axis] = sum[axis];
}

void nbody(const double* target, const double* source, const double* mass, double* acceleration, int targets,
           int sources, double softening, cudaStream_t stream) {
  one_target_each<<<(targets + 31) / 32, 32, 0, stream>>>(target, source, mass, acceleration, targets, sources,
                                                          softening);
}
