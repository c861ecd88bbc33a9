#include "harness/evaluation_json.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace warpsmith {
namespace {

/// In the order of CounterSource.
constexpr std::array<std::string_view, 3> counter_sources{"emulator", "emulator_sampled", "card"};

/// JSON has no infinity or NaN, which are written as null.
double number(const Json& value) { return value.is_number() ? value.get<double>() : HUGE_VAL; }

Json to_array(const Dim3& size) { return {size.x, size.y, size.z}; }
Dim3 dim3_from(const Json& array) { return {array.at(0), array.at(1), array.at(2)}; }

void write_timing(Json& object, const std::string& prefix, const Timing& timing) {
  object[prefix + "time_us"] = time_us(timing);
  if (const auto* measured = std::get_if<Measured>(&timing)) {
    object[prefix + "spread_us"] = measured->spread_us();
    object[prefix + "samples_us"] = measured->samples_us;
    object["timer"] = measured->timer;
  }
}

Timing read_timing(const Json& object, const std::string& prefix) {
  if (object.at("basis") == "modelled") return Modelled{object.at(prefix + "time_us")};
  return Measured{object.at(prefix + "samples_us"), object.at("timer")};
}

Json write(const Speedup& speedup) { return {{"ratio", speedup.ratio}, {"low", speedup.low}, {"high", speedup.high}}; }

Speedup read_speedup(const Json& object) {
  return {number(object.at("ratio")), number(object.at("low")), number(object.at("high"))};
}

Json write(const RivalProfile& rival) {
  Json object{{"name", rival.name}, {"basis", "measured"}};
  write_timing(object, "", rival.time);
  object["speedup"] = write(rival.ratio);
  return object;
}

RivalProfile read_rival(const Json& object) {
  return {object.at("name"), std::get<Measured>(read_timing(object, "")), read_speedup(object.at("speedup"))};
}

CounterSource read_counter_source(const Json& workload) {
  const auto* found = std::ranges::find(counter_sources, workload.value("counter_source", "emulator"));
  return found == counter_sources.end() ? CounterSource::emulator
                                        : static_cast<CounterSource>(found - counter_sources.begin());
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

KernelProfile read_kernel(const Json& object) {
  KernelProfile kernel{
      .name = object.at("name"),
      .shape = {dim3_from(object.at("grid")), dim3_from(object.at("block")), object.at("dynamic_shared_bytes")},
      .launches = object.at("launches"),
      .registers = object.at("registers"),
      .shared_bytes = object.at("shared_bytes"),
      .spill_bytes = object.at("spill_bytes"),
      .occupancy = object.at("occupancy"),
      .occupancy_limit = object.at("occupancy_limit"),
      .waves = number(object.at("waves")),
      .limits_us = values_from_json(object.at("modelled_limits_us")),
      .share = object.value("share", 0.0),
      .bound = object.value("bound", ""),
      .counters = values_from_json(object.value("counters", Json::object()))};
  if (const auto code = object.find("sass"); code != object.end()) {
    kernel.machine_code = MachineCode{code->at("instructions"), values_from_json(code->at("opcodes"))};
  }
  return kernel;
}

Json write(const Hotspot& spot) {
  Json others = Json::array();
  for (const int line : spot.other_lines) others.push_back({{"line", line}});
  return {{"kind", spot.kind},       {"kernel", spot.kernel}, {"line", spot.line}, {"other_lines", others},
          {"message", spot.message}, {"remedy", spot.remedy}, {"gain", spot.gain}, {"basis", "modelled"}};
}

Hotspot read_hotspot(const Json& object) {
  Hotspot spot{object.at("line"),   object.at("message"),      object.at("kind"),
               object.at("remedy"), number(object.at("gain")), object.at("kernel")};
  for (const Json& other : object.at("other_lines")) spot.other_lines.push_back(other.at("line"));
  return spot;
}

Json write(const LineCost& cost) {
  return {
      {"line", cost.line}, {"share", cost.share}, {"kernel", cost.kernel}, {"counters", values_to_json(cost.counters)}};
}

LineCost read_line_cost(const Json& object) {
  return {object.at("line"), object.at("share"), object.value("kernel", ""),
          values_from_json(object.value("counters", Json::object()))};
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

Roofline read_roofline(const Json& object) {
  Roofline roofline{object.at("unit"),          object.at("peak_tflops"), object.at("memory"),
                    object.at("peak_gb_per_s"), object.at("launch_us"),   object.at("counted_from")};
  if (object.contains("split_precision_us")) roofline.split_precision_us = number(object["split_precision_us"]);
  roofline.flops_by_unit = values_from_json(object.at("flops_by_unit"));
  return roofline;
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
  object["counter_source"] = counter_sources.at(static_cast<std::size_t>(workload.counter_source));
  if (!workload.card_counters.empty()) object["card_counters"] = values_to_json(workload.card_counters);
  for (const RivalProfile& rival : workload.rivals) object["rivals"].push_back(write(rival));
  object["kernels"] = object["hotspots"] = object["line_costs"] = Json::array();
  for (const KernelProfile& kernel : workload.kernels) object["kernels"].push_back(write(kernel));
  for (const Hotspot& spot : workload.hotspots) object["hotspots"].push_back(write(spot));
  for (const LineCost& cost : workload.line_costs) object["line_costs"].push_back(write(cost));
  return object;
}

WorkloadProfile read_workload(const Json& object) {
  WorkloadProfile workload{.axes = axes_from_json(object.at("axes")),
                           .declared_axes = axes_from_json(object.at("declared_axes")),
                           .weight = object.at("weight"),
                           .time = read_timing(object, ""),
                           .baseline_time = read_timing(object, "baseline_"),
                           .speed_of_light_us = number(object.at("speed_of_light_us")),
                           .bytes = object.at("bytes"),
                           .flops = object.at("flops"),
                           .bound = object.at("bound"),
                           .counters = values_from_json(object.at("counters")),
                           .counter_source = read_counter_source(object),
                           .card_counters = values_from_json(object.value("card_counters", Json::object())),
                           .is_bound_measured = object.value("bound_basis", "") == "measured",
                           .roofline = read_roofline(object.at("roofline"))};
  if (object.contains("prepare_time_us")) workload.prepare_time = read_timing(object, "prepare_");
  for (const Json& rival : object.value("rivals", Json::array())) workload.rivals.push_back(read_rival(rival));
  for (const Json& kernel : object.at("kernels")) workload.kernels.push_back(read_kernel(kernel));
  for (const Json& spot : object.at("hotspots")) workload.hotspots.push_back(read_hotspot(spot));
  for (const Json& cost : object.at("line_costs")) workload.line_costs.push_back(read_line_cost(cost));
  return workload;
}

Json write(const Finding& finding) {
  Json object{{"message", finding.message}, {"axes", axes_to_json(finding.axes)}};
  if (finding.line > 0) object["line"] = finding.line;
  if (!finding.place.empty()) object["place"] = finding.place;
  if (!finding.replay.empty()) object["replay"] = finding.replay;
  return object;
}

Finding read_finding(const Json& verdict, const Json& object) {
  return {verdict_named(verdict.get<std::string>()), object.at("message"),       object.value("line", 0),
          axes_from_json(object.at("axes")),         object.value("replay", ""), object.value("place", "")};
}

Json write(const Accuracy& accuracy) {
  Json object{{"error", accuracy.error}, {"limit", accuracy.limit}};
  if (accuracy.baseline_error) object["baseline_error"] = *accuracy.baseline_error;
  return object;
}

Accuracy read_accuracy(const Json& object) {
  Accuracy accuracy{number(object.at("error")), number(object.at("limit"))};
  if (object.contains("baseline_error")) accuracy.baseline_error = number(object["baseline_error"]);
  return accuracy;
}

/// Each is left out while it is empty.
constexpr std::array optional_texts{
    std::pair{"precision", &Evaluation::precision},       std::pair{"printed", &Evaluation::printed},
    std::pair{"weakness", &Evaluation::weakness},         std::pair{"source_hash", &Evaluation::source_hash},
    std::pair{"program_hash", &Evaluation::program_hash}, std::pair{"toolchain", &Evaluation::toolchain}};

}  // namespace

Json evaluation_to_json(const Evaluation& evaluation) {
  const DeviceName& device = evaluation.device;
  Json object{{"format", 1},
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

Evaluation evaluation_from_json(const Json& placed) {
  Json object = placed;
  const LineMap lines = unplace_lines(object);
  const Json& device = object.at("device");
  Evaluation evaluation{.device = {device.at("kind"), device.at("name"), device.at("architecture")},
                        .oracle = object.at("oracle"),
                        .compiler = object.at("compiler"),
                        .seed = object.at("seed"),
                        .cases = object.at("cases"),
                        .checks = object.at("checks"),
                        .accuracy = read_accuracy(object.at("accuracy")),
                        .unreached_lines = object.value("unreached_lines", std::vector<int>()),
                        .warnings = object.at("warnings"),
                        .code_hash = object.at("code_hash"),
                        .lines = lines};
  for (const auto& [key, member] : optional_texts) evaluation.*member = object.value(key, "");
  for (const Json& finding : object.value("accepted", Json::array())) {
    evaluation.accepted.push_back(read_finding(finding.at("verdict"), finding));
  }
  if (object.contains("finding")) evaluation.finding = read_finding(object.at("verdict"), object["finding"]);
  for (const Json& workload : object.value("workloads", Json::array())) {
    evaluation.workloads.push_back(read_workload(workload));
  }
  for (const Json& workload : object.value("sampled_workloads", Json::array())) {
    evaluation.sampled_workloads.push_back(read_workload(workload));
  }
  if (const auto speedup = object.find("over_baseline"); speedup != object.end()) {
    evaluation.speedup = read_speedup(*speedup);
  }
  return evaluation;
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

NamedValues values_from_json(const Json& object) {
  NamedValues values;
  for (const auto& [name, value] : object.items()) values.emplace_back(name, number(value));
  return values;
}

Json axes_to_json(const Axes& axes) {
  Json object = Json::object();
  for (const auto& [name, value] : axes) object[name] = value;
  return object;
}

Axes axes_from_json(const Json& object) {
  Axes axes;
  for (const auto& [name, value] : object.items()) axes.push_back({name, value});
  return axes;
}

}  // namespace warpsmith
