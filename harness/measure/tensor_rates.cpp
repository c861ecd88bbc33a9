#include "harness/measure/tensor_rates.hpp"

#include "harness/measure/architecture.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;

double known_or(double rate, double usual) { return rate > 0 ? rate : usual; }

}  // namespace

std::vector<TensorRate> tensor_rates(const DeviceSpec& device) {
  const double int8 = known_or(device.tensor_int8_tops, 2 * device.tensor_fp16_tflops);
  const Quirks& quirks = architecture_of(device).quirks;
  return {{&Counters::tensor_fp16_flops, device.tensor_fp16_tflops},
          {&Counters::tensor_tf32_flops, known_or(device.tensor_tf32_tflops, device.tensor_fp16_tflops / 2)},
          {&Counters::tensor_fp8_flops, known_or(device.tensor_fp8_tflops, 2 * device.tensor_fp16_tflops)},
          {&Counters::tensor_fp64_flops,
           known_or(device.tensor_fp64_tflops, device.fp64_tflops * quirks.tensor_fp64_over_fp64)},
          {&Counters::tensor_int8_operations, int8},
          {&Counters::tensor_int4_operations, quirks.int4_over_int8 * int8},
          {&Counters::tensor_bit_operations, 8 * int8}};
}

}  // namespace warpsmith
