__global__ void one_point_each(const double* point, const double* centre, int* label, double* distance, int points,
                               int centres, int dim) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= points) return;
  point += i * dim;
  int nearest = 0;
  double least = 0;
  for (int c = 0; c < centres; ++c, centre += dim) {
    double squared = 0;
    for (int d = 0; d < dim; ++d) squared += (point[d] - centre[d]) * (point[d] - centre[d]);
    if (c > 0 && squared >= least) continue;
    nearest = c;
    least = squared;
  }
  label[i] = nearest;
  distance[i] = least;
}

void kmeans_assign(const double* point, const double* centre, int* label, double* distance, int points, int centres,
                   int dim, cudaStream_t stream) {
  one_point_each<<<(points + 31) / 32, 32, 0, stream>>>(point, centre, label, distance, points, centres, dim);
}
