#include <cub/device/device_radix_sort.cuh>
#include <stdexcept>

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void radix_pass(const unsigned* keys, unsigned* sorted, int n, int shift, cudaStream_t stream) {
  // Kept from call to call, as an application would keep it.
  static void* scratch = nullptr;
  static size_t capacity = 0;
  size_t bytes = 0;
  const auto run = [&](void* room) {
    check(cub::DeviceRadixSort::SortKeys(room, bytes, keys, sorted, n, shift, shift + 8, stream));
  };
  run(nullptr);
  if (bytes > capacity) {
    check(cudaFree(scratch));
    check(cudaMalloc(&scratch, bytes));
    capacity = bytes;
  }
  run(scratch);
}
