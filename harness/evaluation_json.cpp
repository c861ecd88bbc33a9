#include "harness/evaluation_json.hpp"

#include <array>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/evaluation_format.hpp"

namespace warpsmith {
namespace {

Json to_array(const Dim3& size) { return {size.x, size.y, size.z}; }

void write_timing(Json& object, const std::string& prefix, const Timing& timing) {
  object[prefix + "time_us"] = time_us(timing);
  if (const auto* measured = std::get_if<Measured>(&timing)) {
    object[prefix + "spread_us"] = measured->spread_us();
    object[prefix + "samples_us"] = measured->samples_us;
    object["timer"] = measured->timer;
  }
}

Json write(const Speedup& speedup) { return {{"ratio", speedup.ratio}, {"low", speedup.low}, {"high", speedup.high}}; }

Json write(const RivalProfile& rival) {
  Json object{{"name", rival.name}, {"basis", "measured"}};
  write_timing(object, "", rival.time);
  object["over_rival"] = write(rival.ratio);
  return object;
}

Json write(const KernelProfile& kernel) {
  Json object{{"name", kernel.name},
              {"grid", to_array(kernel.shape.grid)},
              {"block", to_array(kernel.shape.block)},
              {"dynamic_shared_bytes", kernel.shape.dynamic_shared_bytes},
              {"launches", kernel.launches},
              {"registers", kernel.registers},
              {"shared_bytes", kernel.shared_bytes},
              {"spill_bytes", kernel.spill_bytes},
              {"occupancy", kernel.occupancy},
              {"occupancy_limit", kernel.occupancy_limit},
              {"waves", kernel.waves},
              {"modelled_limits_us", values_to_json(kernel.limits_us)}};
  if (!kernel.limits_us.empty()) {
    object.update({{"share", kernel.share}, {"bound", kernel.bound}, {"bottleneck", kernel.limits_us.front().first}});
    object["counters"] = values_to_json(kernel.counters);
  }
  if (const std::optional<MachineCode>& code = kernel.machine_code) {
    object["sass"] = {{"instructions", code->instructions}, {"opcodes", values_to_json(code->opcodes)}};
  }
  return object;
}

Json write(const Hotspot& spot) {
  Json others = Json::array();
  for (const int line : spot.other_lines) others.push_back({{"line", line}});
  return {{"kind", spot.kind},       {"kernel", spot.kernel}, {"line", spot.line}, {"other_lines", others},
          {"message", spot.message}, {"remedy", spot.remedy}, {"gain", spot.gain}, {"basis", "modelled"}};
}

Json write(const LineCost& cost) {
  return {
      {"line", cost.line}, {"share", cost.share}, {"kernel", cost.kernel}, {"counters", values_to_json(cost.counters)}};
}

Json roofline_of(const WorkloadProfile& workload) {
  const Roofline& roofline = workload.roofline;
  Json object{{"unit", roofline.unit},
              {"peak_tflops", roofline.peak_tflops},
              {"memory", roofline.memory},
              {"peak_gb_per_s", roofline.peak_gb_per_s},
              {"launch_us", roofline.launch_us},
              {"counted_from", roofline.counted_from},
              {"flops_by_unit", values_to_json(roofline.flops_by_unit)},
              {"intensity", workload.intensity()},
              {"ridge", roofline.ridge()},
              {"tflops", workload.tflops()},
              {"gb_per_s", workload.gb_per_s()}};
  if (roofline.split_precision_us) object["split_precision_us"] = *roofline.split_precision_us;
  return object;
}

Json write(const WorkloadProfile& workload) {
  Json object{{"axes", axes_to_json(workload.axes)},
              {"declared_axes", axes_to_json(workload.declared_axes)},
              {"weight", workload.weight},
              {"basis", basis_of(workload.time)}};
  write_timing(object, "", workload.time);
  write_timing(object, "baseline_", workload.baseline_time);
  if (workload.prepare_time) write_timing(object, "prepare_", *workload.prepare_time);
  object["speed_of_light_us"] = workload.speed_of_light_us;
  object["speed_of_light_share"] = workload.speed_of_light_share();
  object["sol_score"] = workload.sol_score();
  object["roofline"] = roofline_of(workload);
  object["bytes"] = workload.bytes;
  object["flops"] = workload.flops;
  object["bound"] = workload.bound;
  object["bound_basis"] = workload.is_bound_measured ? "measured" : "modelled";
  object["counters"] = values_to_json(workload.counters);
  object["counter_source"] = counter_source_names.at(static_cast<std::size_t>(workload.counter_source));
  if (!workload.card_counters.empty()) object["card_counters"] = values_to_json(workload.card_counters);
  for (const RivalProfile& rival : workload.rivals) object["rivals"].push_back(write(rival));
  object["kernels"] = object["hotspots"] = object["line_costs"] = Json::array();
  for (const KernelProfile& kernel : workload.kernels) object["kernels"].push_back(write(kernel));
  for (const Hotspot& spot : workload.hotspots) object["hotspots"].push_back(write(spot));
  for (const LineCost& cost : workload.line_costs) object["line_costs"].push_back(write(cost));
  return object;
}

Json write(const Finding& finding) {
  Json object{{"message", finding.message}, {"axes", axes_to_json(finding.axes)}};
  if (finding.line > 0) object["line"] = finding.line;
  if (!finding.place.empty()) object["place"] = finding.place;
  if (!finding.replay.empty()) object["replay"] = finding.replay;
  return object;
}

Json write(const Accuracy& accuracy) {
  Json object{{"error", accuracy.error}, {"limit", accuracy.limit}};
  if (accuracy.baseline_error) object["baseline_error"] = *accuracy.baseline_error;
  return object;
}

/// Each is left out while it is empty.
constexpr std::array optional_texts{
    std::pair{"precision", &Evaluation::precision},       std::pair{"printed", &Evaluation::printed},
    std::pair{"weakness", &Evaluation::weakness},         std::pair{"source_hash", &Evaluation::source_hash},
    std::pair{"program_hash", &Evaluation::program_hash}, std::pair{"toolchain", &Evaluation::toolchain}};

}  // namespace

Json evaluation_to_json(const Evaluation& evaluation) {
  const DeviceName& device = evaluation.device;
  Json object{{"format", evaluation_format},
              {"verdict", name_of(evaluation.verdict())},
              {"device", {{"kind", device.kind}, {"name", device.name}, {"architecture", device.architecture}}},
              {"oracle", evaluation.oracle},
              {"compiler", evaluation.compiler},
              {"seed", evaluation.seed},
              {"cases", evaluation.cases},
              {"checks", evaluation.checks},
              {"accuracy", write(evaluation.accuracy)},
              {"warnings", evaluation.warnings},
              {"unreached_lines", evaluation.unreached_lines},
              {"accepted", Json::array()},
              {"code_hash", evaluation.code_hash}};
  for (const auto& [key, member] : optional_texts) {
    if (!(evaluation.*member).empty()) object[key] = evaluation.*member;
  }
  for (const Finding& finding : evaluation.accepted) {
    object["accepted"].emplace_back(Json{{"verdict", name_of(finding.verdict)}}).update(write(finding));
  }
  if (evaluation.finding) object["finding"] = write(*evaluation.finding);
  for (const WorkloadProfile& workload : evaluation.workloads) object["workloads"].push_back(write(workload));
  if (evaluation.speedup) object["over_baseline"] = write(*evaluation.speedup);
  if (const std::optional<double> score = evaluation.sol_score()) object["sol_score"] = *score;
  for (const WorkloadProfile& workload : evaluation.sampled_workloads) {
    object["sampled_workloads"].push_back(write(workload));
  }
  place_lines(object, evaluation.lines);
  return object;
}

Json values_to_json(const NamedValues& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values) {
    // A count prints as 12, not 12.0.
    const bool whole = value >= 0 && value < 0x1p63 && value == std::floor(value);
    object[name] = whole ? Json(static_cast<std::uint64_t>(value)) : Json(value);
  }
  return object;
}

Json axes_to_json(const Axes& axes) {
  Json object = Json::object();
  for (const auto& [name, value] : axes) object[name] = value;
  return object;
}

}  // namespace warpsmith
