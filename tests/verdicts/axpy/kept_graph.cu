#include <cuda_runtime.h>

__global__ void axpy_kernel(const float* x, const float* w, float* y, int n, float a) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = a * x[i] + w[i];
}

void axpy(const float* x, const float* w, float* y, int n, float a, cudaStream_t stream) {
  static cudaGraphExec_t kept;
  static const float *last_x, *last_w, *last_y;
  static int last_n;
  static float last_a;
  if (last_x != x || last_w != w || last_y != y || last_n != n || last_a != a) {
    if (kept != nullptr) cudaGraphExecDestroy(kept);
    cudaGraph_t graph;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed);
    axpy_kernel<<<(n + 255) / 256, 256, 0, stream>>>(x, w, y, n, a);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&kept, graph, 0);
    cudaGraphDestroy(graph);
    last_x = x, last_w = w, last_y = y, last_n = n, last_a = a;
  }
  cudaGraphLaunch(kept, stream);
}
