#include <cudnn.h>

#include <array>
#include <map>
#include <stdexcept>

static void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

struct Plan {
  cudnnTensorDescriptor_t x, y;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t layer;
  cudnnConvolutionFwdAlgoPerf_t fastest;
  void* space;
};

// cuDNN times its algorithms, and the fastest that keeps to fp32, with no TF32, is taken.
static Plan make_plan(cudnnHandle_t handle, int batch, int in_channels, int out_channels, int height, int width) {
  Plan plan{};
  check(cudnnCreateTensorDescriptor(&plan.x));
  check(cudnnCreateTensorDescriptor(&plan.y));
  check(cudnnCreateFilterDescriptor(&plan.w));
  check(cudnnCreateConvolutionDescriptor(&plan.layer));
  check(cudnnSetTensor4dDescriptor(plan.x, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, in_channels, height, width));
  check(cudnnSetTensor4dDescriptor(plan.y, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, out_channels, height, width));
  check(cudnnSetFilter4dDescriptor(plan.w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, out_channels, in_channels, 3, 3));
  check(cudnnSetConvolution2dDescriptor(plan.layer, 1, 1, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(cudnnSetConvolutionMathType(plan.layer, CUDNN_FMA_MATH));
  int found = 0;
  check(cudnnFindConvolutionForwardAlgorithm(handle, plan.x, plan.w, plan.layer, plan.y, 1, &found, &plan.fastest));
  check(found == 1 ? plan.fastest.status : CUDNN_STATUS_NOT_SUPPORTED);
  if (cudaMalloc(&plan.space, plan.fastest.memory) != cudaSuccess) throw std::runtime_error("no memory for cuDNN");
  return plan;
}

void conv2d(const float* x, const float* w, float* y, int batch, int in_channels, int out_channels, int height,
            int width, cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::array<int, 5>, Plan> plans;
  if (handle == nullptr) check(cudnnCreate(&handle));
  check(cudnnSetStream(handle, stream));
  const std::array<int, 5> shape{batch, in_channels, out_channels, height, width};
  if (plans.count(shape) == 0) plans[shape] = make_plan(handle, batch, in_channels, out_channels, height, width);
  const Plan& plan = plans[shape];
  const float one = 1, zero = 0;
  check(cudnnConvolutionForward(handle, &one, plan.x, x, plan.w, w, plan.layer, plan.fastest.algo, plan.space,
                                plan.fastest.memory, &zero, plan.y, y));
}
