#include <cuda_fp16.h>
#include <cudnn.h>

#include <stdexcept>

static void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

void softmax_backward(const half* y, const half* dy, half* dx, int rows, int cols, cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static cudnnTensorDescriptor_t shape = nullptr;
  if (handle == nullptr) check(cudnnCreate(&handle));
  if (shape == nullptr) check(cudnnCreateTensorDescriptor(&shape));
  check(cudnnSetStream(handle, stream));
  check(cudnnSetTensor4dDescriptor(shape, CUDNN_TENSOR_NCHW, CUDNN_DATA_HALF, rows, cols, 1, 1));
  const float one = 1, zero = 0;
  check(cudnnSoftmaxBackward(handle, CUDNN_SOFTMAX_ACCURATE, CUDNN_SOFTMAX_MODE_INSTANCE, &one, shape, y, shape, dy,
                             &zero, shape, dx));
}
