#include "harness/measure/speed_of_light.hpp"

#include <algorithm>

#include "harness/measure/architecture.hpp"
#include "harness/measure/tensor_rates.hpp"
#include "harness/task/task.hpp"
#include "harness/verify/cases/shapes.hpp"

namespace warpsmith {
namespace {

using emulator::Counters;

/// Products of tf32 that stand for one of fp32.
constexpr double split_products = 3;

struct ArithmeticUnit {
  const char* name = "";
  double tflops = 0;

  [[nodiscard]] double time_us(double flops) const { return flops > 0 ? flops / tflops / 1e6 : 0; }
};

ArithmeticUnit faster(const ArithmeticUnit& one, const ArithmeticUnit& other) {
  return other.tflops > one.tflops ? other : one;
}

double tensor_tflops(const DeviceSpec& device, std::uint64_t Counters::*counter) {
  const std::vector<TensorRate> rates = tensor_rates(device);
  return std::ranges::find(rates, counter, &TensorRate::counter)->tera_per_s;
}

/// The least precise that operands may have: that of any tensor but a scratch one, or the one allowed.
FloatFormat coarsest_format(const Task& task) {
  std::optional<FloatFormat> coarsest = task.precision;
  for (const Tensor& tensor : task.tensors) {
    if (tensor.role != Role::scratch) coarsest = std::max(coarsest, format_of(tensor.dtype));
  }
  return coarsest.value_or(FloatFormat::f32);
}

/// Both factors must be bytes, which quantised weights and their scales do not make them. The factors are the inputs
/// that are largest where all axes are alike.
bool multiplies_bytes(const Task& task) {
  const Axes alike = shape_near(task, 1024);
  std::vector<std::pair<std::size_t, bool>> inputs;
  for (const Tensor& tensor : task.tensors) {
    if (tensor.is_input())
      inputs.emplace_back(tensor.elements(alike), tensor.dtype == DType::i8 || tensor.dtype == DType::u8);
  }
  std::ranges::sort(inputs, std::greater());
  return !inputs.empty() && inputs[0].second && (inputs.size() == 1 || inputs[1].second);
}

ArithmeticUnit plain_unit(const DeviceSpec& device, FloatFormat format) {
  if (format == FloatFormat::f64) return {"fp64", device.fp64_tflops};
  if (format <= FloatFormat::tf32) return {"fp32", device.fp32_tflops};
  return {"fp16", device.fp32_tflops * architecture_of(device).quirks.fp16_over_fp32};
}

ArithmeticUnit tensor_unit(const Task& task, const DeviceSpec& device, FloatFormat format) {
  const Quirks& quirks = architecture_of(device).quirks;
  ArithmeticUnit unit;
  const auto offer = [&](bool is_allowed, const char* name, std::uint64_t Counters::*counter) {
    if (is_allowed) unit = faster(unit, {name, tensor_tflops(device, counter)});
  };
  offer(format == FloatFormat::f64, "tensor fp64", &Counters::tensor_fp64_flops);
  offer(format == FloatFormat::tf32 && quirks.has_tf32, "tensor tf32", &Counters::tensor_tf32_flops);
  offer(format >= FloatFormat::f16, "tensor fp16", &Counters::tensor_fp16_flops);
  offer(format > FloatFormat::bf16 && quirks.has_fp8, "tensor fp8", &Counters::tensor_fp8_flops);
  offer(multiplies_bytes(task), "tensor int8", &Counters::tensor_int8_operations);
  const bool sums_in_fp16 = format >= FloatFormat::f16 && task.accumulator >= FloatFormat::f16;
  return sums_in_fp16 ? faster(unit, {"tensor fp16", device.tensor_fp16_sum_tflops}) : unit;
}

/// A warm L2 holds what it can, and the rest comes from DRAM.
double set_memory_ceiling(Roofline& roofline, const DeviceSpec& device, double bytes, bool cold_cache) {
  const double dram_us = (bytes - (cold_cache ? 0 : device.l2_mib * 0x1p20)) / device.dram_gb_per_s / 1e3;
  const double l2_us = bytes / device.l2_gb_per_s / 1e3;
  if (cold_cache) {
    roofline.memory = "DRAM";
    roofline.peak_gb_per_s = device.dram_gb_per_s;
  } else {
    roofline.memory = l2_us >= dram_us ? "L2" : "DRAM and L2";
    roofline.peak_gb_per_s = l2_us >= dram_us ? device.l2_gb_per_s : bytes / dram_us / 1e3;
  }
  return bytes / roofline.peak_gb_per_s / 1e3;
}

}  // namespace

void set_speed_of_light(WorkloadProfile& profile, const Task& task, const DeviceSpec& device, const NeededWork& work) {
  Roofline roofline{.launch_us = device.launch_us, .counted_from = work.counted_from};
  const double memory_us = set_memory_ceiling(roofline, device, work.bytes, task.cold_cache);

  const FloatFormat format = coarsest_format(task);
  const ArithmeticUnit plain = plain_unit(device, format);
  // The margin keeps a unit's name when the baseline uses that very one.
  const ArithmeticUnit tensor =
      faster(tensor_unit(task, device, format), {"tensor", work.baseline_tensor_tflops * (1 - 1e-9)});
  const double tensor_flops = tensor.tflops > plain.tflops ? work.matrix_flops : 0;
  const double plain_flops = work.matrix_flops + work.other_flops - tensor_flops;
  if (plain_flops > 0) roofline.flops_by_unit.emplace_back(plain.name, plain_flops);
  if (tensor_flops > 0) roofline.flops_by_unit.emplace_back(tensor.name, tensor_flops);

  // The units work side by side.
  const bool tensor_takes_longer = tensor.time_us(tensor_flops) > plain.time_us(plain_flops);
  const ArithmeticUnit& unit = tensor_takes_longer ? tensor : plain;
  roofline.unit = unit.name;
  roofline.peak_tflops = unit.tflops;
  profile.bytes = work.bytes;
  profile.flops = tensor_takes_longer ? tensor_flops : plain_flops;
  profile.speed_of_light_us = device.launch_us + std::max(memory_us, unit.time_us(profile.flops));

  if (const ArithmeticUnit tf32 = tensor_unit(task, device, FloatFormat::tf32);
      format == FloatFormat::f32 && tf32.tflops > 0) {
    const double split_us = device.launch_us + std::max({memory_us, plain.time_us(work.other_flops),
                                                         tf32.time_us(split_products * work.matrix_flops)});
    if (split_us < profile.speed_of_light_us) roofline.split_precision_us = split_us;
  }
  profile.roofline = std::move(roofline);
}

}  // namespace warpsmith
