#include <cuda_runtime.h>

__global__ void axpy_kernel(const float* x, const float* w, float* y, int n, float a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  cudaGridDependencySynchronize();
  if (i < n) y[i] = a * x[i] + w[i];
}

void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  cudaLaunchAttribute early;
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {dim3((n + 255) / 256), dim3(256), 0, stream, &early, 1};
  cudaLaunchKernelEx(&config, axpy_kernel, x, w, y, n, a);
}
