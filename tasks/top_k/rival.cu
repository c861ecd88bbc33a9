#include <cub/device/device_segmented_radix_sort.cuh>
#include <stdexcept>

static void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

template <class T>
static void renew(T*& buffer, size_t bytes) {
  check(cudaFree(buffer));
  check(cudaMalloc(&buffer, bytes));
}

__global__ void number(int* all_columns, int* starts, int rows, int cols) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < rows * cols) all_columns[i] = i % cols;
  if (i <= rows) starts[i] = i * cols;
}

// CUDA 13.0's CUB has no top-k, so whole rows are sorted. What depends only on the shape is kept from call to call.
void top_k(const float* x, float* values, int* columns, int rows, int cols, int k, cudaStream_t stream) {
  static int kept_rows = 0, kept_cols = 0;
  static int *all_columns, *sorted_columns, *starts;
  static float* sorted;
  static char* scratch;
  static size_t bytes = 0;
  const int count = rows * cols;
  const auto sort = [&](void* room) {
    check(cub::DeviceSegmentedRadixSort::SortPairsDescending(room, bytes, x, sorted, all_columns, sorted_columns, count,
                                                             rows, starts, starts + 1, 0, 32, stream));
  };
  if (rows != kept_rows || cols != kept_cols) {
    renew(all_columns, count * sizeof(int));
    renew(sorted_columns, count * sizeof(int));
    renew(sorted, count * sizeof(float));
    renew(starts, (rows + 1) * sizeof(int));
    number<<<count / 256 + 1, 256, 0, stream>>>(all_columns, starts, rows, cols);
    sort(nullptr);
    renew(scratch, bytes);
    kept_rows = rows;
    kept_cols = cols;
  }
  sort(scratch);
  const auto take_first = [&](void* to, const void* from) {
    check(cudaMemcpy2DAsync(to, 4 * k, from, 4 * cols, 4 * k, rows, cudaMemcpyDeviceToDevice, stream));
  };
  take_first(values, sorted);
  take_first(columns, sorted_columns);
}
