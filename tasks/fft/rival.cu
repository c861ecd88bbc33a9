#include <cufft.h>

#include <map>
#include <stdexcept>
#include <string>
#include <utility>

static void check(cufftResult result) {
  if (result != CUFFT_SUCCESS) throw std::runtime_error("cuFFT's error " + std::to_string(result));
}

void fft(const float* x, float* y, int batch, int n, cudaStream_t stream) {
  static std::map<std::pair<int, int>, cufftHandle> plans;
  if (plans.count({batch, n}) == 0) {
    cufftHandle made;
    check(cufftPlan1d(&made, n, CUFFT_C2C, batch));
    plans[{batch, n}] = made;
  }
  const cufftHandle plan = plans[{batch, n}];
  check(cufftSetStream(plan, stream));
  // Out of place, a complex transform leaves its input as it was.
  check(cufftExecC2C(plan, (cufftComplex*)x, (cufftComplex*)y, CUFFT_FORWARD));
}
