#include <cub/device/device_histogram.cuh>
#include <stdexcept>

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void histogram(const unsigned char* data, unsigned* counts, int n, cudaStream_t stream) {
  // Kept from call to call, as an application would keep it.
  static void* scratch = nullptr;
  static size_t capacity = 0;
  size_t bytes = 0;
  const auto run = [&](void* room) {
    check(cub::DeviceHistogram::HistogramEven(room, bytes, data, counts, 257, 0, 256, n, stream));
  };
  run(nullptr);
  if (bytes > capacity) {
    check(cudaFree(scratch));
    check(cudaMalloc(&scratch, bytes));
    capacity = bytes;
  }
  run(scratch);
}
