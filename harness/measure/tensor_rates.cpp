#include "harness/measure/tensor_rates.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;

double known_or(double rate, double usual) { return rate > 0 ? rate : usual; }

double tf32_rate(const DeviceSpec& device) {
  return known_or(device.tensor_tf32_tflops, device.tensor_fp16_tflops / 2);
}
double fp8_rate(const DeviceSpec& device) { return known_or(device.tensor_fp8_tflops, 2 * device.tensor_fp16_tflops); }

}  // namespace

std::vector<TensorRate> tensor_rates(const DeviceSpec& device) {
  const double int8 = known_or(device.tensor_int8_tops, 2 * device.tensor_fp16_tflops);
  const bool doubles_fp64 = device.compute_capability == 80 || device.compute_capability == 90;
  // From Hopper on, int4 runs on the int8 unit at best.
  const double int4 = device.compute_capability < 90 ? 2 * int8 : int8;
  return {
      {&Counters::tensor_fp16_flops, device.tensor_fp16_tflops},
      {&Counters::tensor_tf32_flops, tf32_rate(device)},
      {&Counters::tensor_fp8_flops, fp8_rate(device)},
      {&Counters::tensor_fp64_flops, known_or(device.tensor_fp64_tflops, device.fp64_tflops * (doubles_fp64 ? 2 : 1))},
      {&Counters::tensor_int8_operations, int8},
      {&Counters::tensor_int4_operations, int4},
      {&Counters::tensor_bit_operations, 8 * int8}};
}

}  // namespace warpsmith
