__global__ void one_element_each(const double* x, const double* w, double* y, int count, int channels, int height,
                                 int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= count) return;
  const int col = i % width;
  const int row = i / width % height;
  const double* centre = w + i / (height * width) % channels * 49 + 24;
  double sum = 0;
  for (int down = -3; down <= 3; ++down) {
    if (row + down < 0 || row + down >= height) continue;
    const double* line = x + i + down * width;
    for (int right = -3; right <= 3; ++right) {
      if (col + right >= 0 && col + right < width) sum += centre[down * 7 + right] * line[right];
    }
  }
  y[i] = sum;
}

void depthwise_conv(const double* x, const double* w, double* y, int batch, int channels, int height, int width,
                    cudaStream_t stream) {
  const int count = batch * channels * height * width;
  one_element_each<<<(count + 255) / 256, 256, 0, stream>>>(x, w, y, count, channels, height, width);
}
