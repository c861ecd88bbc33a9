#include <cub/device/device_scan.cuh>
#include <stdexcept>

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void scan(const float* x, float* y, int n, cudaStream_t stream) {
  // Kept from call to call, as an application would keep it.
  static void* scratch = nullptr;
  static size_t capacity = 0;
  size_t bytes = 0;
  const auto run = [&](void* room) { check(cub::DeviceScan::InclusiveSum(room, bytes, x, y, n, stream)); };
  run(nullptr);
  if (bytes > capacity) {
    check(cudaFree(scratch));
    check(cudaMalloc(&scratch, bytes));
    capacity = bytes;
  }
  run(scratch);
}
