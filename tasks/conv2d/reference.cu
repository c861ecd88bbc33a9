__global__ void one_element_each(const double* x, const double* w, double* y, int in_channels, int out_channels,
                                 int height, int width) {
  const int pixels = height * width;
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  if (pixel >= pixels) return;
  const size_t filter = blockIdx.y;
  const size_t image = blockIdx.z;
  double sum = 0;
  for (int tap = 0; tap < 9; ++tap) {
    const int row = pixel / width + tap / 3 - 1;
    const int col = pixel % width + tap % 3 - 1;
    if (row < 0 || row >= height || col < 0 || col >= width) continue;
    const double* value = x + image * in_channels * pixels + row * width + col;
    const double* weight = w + filter * in_channels * 9 + tap;
    for (int channel = 0; channel < in_channels; ++channel, value += pixels, weight += 9) sum += *weight * *value;
  }
  y[(image * out_channels + filter) * pixels + pixel] = sum;
}

void conv2d(const double* x, const double* w, double* y, int batch, int in_channels, int out_channels, int height,
            int width, cudaStream_t stream) {
  const dim3 grid((height * width + 63) / 64, out_channels, batch);
  one_element_each<<<grid, 64, 0, stream>>>(x, w, y, in_channels, out_channels, height, width);
}
