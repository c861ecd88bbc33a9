#include <cudnn.h>

#include <array>
#include <map>
#include <stdexcept>

static void check(cudnnStatus_t status) {
  if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(cudnnGetErrorString(status));
}

struct Plan {
  cudnnTensorDescriptor_t images;
  cudnnFilterDescriptor_t w;
  cudnnConvolutionDescriptor_t layer;
  cudnnConvolutionFwdAlgoPerf_t fastest;
  void* space;
};

// Each channel is a group of its own. cuDNN times its algorithms, and the fastest that keeps to fp32 is taken.
static Plan make_plan(cudnnHandle_t handle, int batch, int channels, int height, int width) {
  Plan plan{};
  check(cudnnCreateTensorDescriptor(&plan.images));
  check(cudnnCreateFilterDescriptor(&plan.w));
  check(cudnnCreateConvolutionDescriptor(&plan.layer));
  check(cudnnSetTensor4dDescriptor(plan.images, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, batch, channels, height, width));
  check(cudnnSetFilter4dDescriptor(plan.w, CUDNN_DATA_FLOAT, CUDNN_TENSOR_NCHW, channels, 1, 7, 7));
  check(cudnnSetConvolution2dDescriptor(plan.layer, 3, 3, 1, 1, 1, 1, CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
  check(cudnnSetConvolutionGroupCount(plan.layer, channels));
  check(cudnnSetConvolutionMathType(plan.layer, CUDNN_FMA_MATH));
  int found = 0;
  check(cudnnFindConvolutionForwardAlgorithm(handle, plan.images, plan.w, plan.layer, plan.images, 1, &found,
                                             &plan.fastest));
  check(found == 1 ? plan.fastest.status : CUDNN_STATUS_NOT_SUPPORTED);
  if (cudaMalloc(&plan.space, plan.fastest.memory) != cudaSuccess) throw std::runtime_error("no memory for cuDNN");
  return plan;
}

void depthwise_conv(const float* x, const float* w, float* y, int batch, int channels, int height, int width,
                    cudaStream_t stream) {
  static cudnnHandle_t handle = nullptr;
  static std::map<std::array<int, 4>, Plan> plans;
  if (handle == nullptr) check(cudnnCreate(&handle));
  check(cudnnSetStream(handle, stream));
  const std::array<int, 4> shape{batch, channels, height, width};
  if (plans.count(shape) == 0) plans[shape] = make_plan(handle, batch, channels, height, width);
  const Plan& plan = plans[shape];
  const float one = 1, zero = 0;
  check(cudnnConvolutionForward(handle, &one, plan.images, x, plan.w, w, plan.layer, plan.fastest.algo, plan.space,
                                plan.fastest.memory, &zero, plan.images, y));
}
