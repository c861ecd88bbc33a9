// What nvcc gives host code unasked, for a launcher that the host compiler builds alone.
#include <assert.h>
#include <cuda_runtime.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmath>
#include <cstdlib>
#include <type_traits>

#ifndef __launch_bounds__
#define __launch_bounds__(...)
#endif
#define __noinline__

namespace cooperative_groups {}
namespace cub {}
namespace nvcuda::wmma {}

// nvcc's overloads take two of a width, and no mix of integers and floats.
template <class A, class B>
using warpsmith_extreme = std::enable_if_t<std::is_floating_point_v<A> == std::is_floating_point_v<B> &&
                                               (std::is_floating_point_v<A> || sizeof(+A()) == sizeof(+B())),
                                           decltype(A() + B())>;

template <class A, class B>
warpsmith_extreme<A, B> min(A a, B b) {
  return a < b ? a : b;
}

template <class A, class B>
warpsmith_extreme<A, B> max(A a, B b) {
  return a > b ? a : b;
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, cudaFuncAttribute attribute, int value) {
  return cudaFuncSetAttribute((const void*)kernel, attribute, value);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, Kernel* kernel) {
  return cudaFuncGetAttributes(attributes, (const void*)kernel);
}

extern "C" void warpsmith_capture(void** arguments);
extern "C" void warpsmith_launch(int line, dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = 0);
