// The reading half of evaluation_json.hpp.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/evaluation_format.hpp"
#include "harness/evaluation_json.hpp"

namespace warpsmith {
namespace {

/// JSON has no infinity or NaN, which are written as null.
double number(const Json& value) { return value.is_null() ? HUGE_VAL : value.get<double>(); }

void read(const Json& value, double& to) { to = number(value); }
void read(const Json& value, Axes& to) { to = axes_from_json(value); }
void read(const Json& value, NamedValues& to) { to = values_from_json(value); }
void read(const Json& value, Dim3& to) { to = {value.at(0), value.at(1), value.at(2)}; }

void read(const Json& object, Accuracy& to);
void read(const Json& object, DeviceName& to);
void read(const Json& object, Finding& to);
void read(const Json& object, Hotspot& to);
void read(const Json& object, KernelProfile& to);
void read(const Json& object, LineCost& to);
void read(const Json& object, MachineCode& to);
void read(const Json& object, RivalProfile& to);
void read(const Json& object, Roofline& to);
void read(const Json& object, Speedup& to);
void read(const Json& object, WorkloadProfile& to);

template <class Plain>
void read(const Json& value, Plain& to) {
  value.get_to(to);
}

template <class Value>
void read(const Json& value, std::optional<Value>& to) {
  read(value, to.emplace());
}

template <class Element>
void read(const Json& list, std::vector<Element>& to) {
  for (const Json& element : list) read(element, to.emplace_back());
}

/// Reads members by name. One that is missing keeps the value that it has.
class Fields {
 public:
  explicit Fields(const Json& object) : object_(object) {}

  template <class Value>
  Fields& get(const char* key, Value& to) {
    if (const auto found = object_.find(key); found != object_.end()) read(*found, to);
    return *this;
  }

 private:
  const Json& object_;
};

/// A time cannot be left out, nor can its basis.
Timing read_timing(const Json& object, const std::string& prefix) {
  if (object.at("basis") != "measured") return Modelled{number(object.at(prefix + "time_us"))};
  const Json only_the_median = Json::array({object.at(prefix + "time_us")});
  return Measured{object.value(prefix + "samples_us", only_the_median), object.value("timer", "")};
}

/// One that a later version has added is neither right nor wrong to this one.
void read_verdict(const std::string& name, Finding& to) {
  try {
    to.verdict = verdict_named(name);
  } catch (const InputError&) {
    to.verdict = Verdict::unsupported;
    to.message = name + ": " + to.message;
  }
}

void read(const Json& object, Accuracy& to) {
  Fields(object).get("error", to.error).get("limit", to.limit).get("baseline_error", to.baseline_error);
}

void read(const Json& object, DeviceName& to) {
  Fields(object).get("kind", to.kind).get("name", to.name).get("architecture", to.architecture);
}

void read(const Json& object, Finding& to) {
  Fields(object)
      .get("message", to.message)
      .get("line", to.line)
      .get("axes", to.axes)
      .get("replay", to.replay)
      .get("place", to.place);
  if (object.contains("verdict")) read_verdict(object["verdict"], to);
}

void read(const Json& object, Hotspot& to) {
  Fields(object)
      .get("kind", to.kind)
      .get("kernel", to.kernel)
      .get("line", to.line)
      .get("message", to.message)
      .get("remedy", to.remedy)
      .get("gain", to.gain);
  for (const Json& other : object.value("other_lines", Json::array())) to.other_lines.push_back(other.value("line", 0));
}

void read(const Json& object, KernelProfile& to) {
  Fields(object)
      .get("name", to.name)
      .get("grid", to.shape.grid)
      .get("block", to.shape.block)
      .get("dynamic_shared_bytes", to.shape.dynamic_shared_bytes)
      .get("launches", to.launches)
      .get("registers", to.registers)
      .get("shared_bytes", to.shared_bytes)
      .get("spill_bytes", to.spill_bytes)
      .get("occupancy", to.occupancy)
      .get("occupancy_limit", to.occupancy_limit)
      .get("waves", to.waves)
      .get("modelled_limits_us", to.limits_us)
      .get("share", to.share)
      .get("bound", to.bound)
      .get("counters", to.counters)
      .get("sass", to.machine_code);
}

void read(const Json& object, LineCost& to) {
  Fields(object).get("line", to.line).get("share", to.share).get("kernel", to.kernel).get("counters", to.counters);
}

void read(const Json& object, MachineCode& to) {
  Fields(object).get("instructions", to.instructions).get("opcodes", to.opcodes);
}

void read(const Json& object, RivalProfile& to) {
  Fields(object).get("name", to.name).get("over_rival", to.ratio);
  const Timing time = read_timing(object, "");
  if (!std::holds_alternative<Measured>(time))
    throw InputError("a stored result gives a rival a time that was not measured");
  to.time = std::get<Measured>(time);
}

void read(const Json& object, Roofline& to) {
  Fields(object)
      .get("unit", to.unit)
      .get("peak_tflops", to.peak_tflops)
      .get("memory", to.memory)
      .get("peak_gb_per_s", to.peak_gb_per_s)
      .get("launch_us", to.launch_us)
      .get("counted_from", to.counted_from)
      .get("split_precision_us", to.split_precision_us)
      .get("flops_by_unit", to.flops_by_unit);
}

void read(const Json& object, Speedup& to) {
  Fields(object).get("ratio", to.ratio).get("low", to.low).get("high", to.high);
}

void read(const Json& object, WorkloadProfile& to) {
  Fields(object)
      .get("axes", to.axes)
      .get("weight", to.weight)
      .get("speed_of_light_us", to.speed_of_light_us)
      .get("bytes", to.bytes)
      .get("flops", to.flops)
      .get("bound", to.bound)
      .get("counters", to.counters)
      .get("card_counters", to.card_counters)
      .get("roofline", to.roofline)
      .get("rivals", to.rivals)
      .get("kernels", to.kernels)
      .get("hotspots", to.hotspots)
      .get("line_costs", to.line_costs);
  to.declared_axes = to.axes;
  Fields(object).get("declared_axes", to.declared_axes);
  to.time = read_timing(object, "");
  to.baseline_time = object.contains("baseline_time_us") ? read_timing(object, "baseline_") : to.time;
  if (object.contains("prepare_time_us")) to.prepare_time = read_timing(object, "prepare_");
  to.is_bound_measured = object.value("bound_basis", "") == "measured";
  const auto* source = std::ranges::find(counter_source_names, object.value("counter_source", ""));
  if (source != counter_source_names.end())
    to.counter_source = static_cast<CounterSource>(source - counter_source_names.begin());
}

}  // namespace

Evaluation evaluation_from_json(const Json& placed) {
  if (const int format = placed.value("format", evaluation_format); format > evaluation_format) {
    throw InputError(fmt::format(
        "a result is in format {}, and this warpsmith reads format {}\nhelp: use the newer warpsmith that wrote it",
        format, evaluation_format));
  }
  Json object = placed;
  Evaluation to{.lines = unplace_lines(object)};
  Fields(object)
      .get("device", to.device)
      .get("oracle", to.oracle)
      .get("compiler", to.compiler)
      .get("toolchain", to.toolchain)
      .get("seed", to.seed)
      .get("cases", to.cases)
      .get("checks", to.checks)
      .get("accuracy", to.accuracy)
      .get("precision", to.precision)
      .get("unreached_lines", to.unreached_lines)
      .get("accepted", to.accepted)
      .get("printed", to.printed)
      .get("warnings", to.warnings)
      .get("weakness", to.weakness)
      .get("code_hash", to.code_hash)
      .get("program_hash", to.program_hash)
      .get("source_hash", to.source_hash)
      .get("workloads", to.workloads)
      .get("sampled_workloads", to.sampled_workloads)
      .get("over_baseline", to.speedup);
  // Only the word itself makes a file correct, never a field that is missing.
  if (const std::string verdict = object.at("verdict"); verdict != name_of(Verdict::correct)) {
    Fields(object).get("finding", to.finding.emplace());
    read_verdict(verdict, *to.finding);
  }
  return to;
}

NamedValues values_from_json(const Json& object) {
  NamedValues values;
  for (const auto& [name, value] : object.items()) values.emplace_back(name, number(value));
  return values;
}

Axes axes_from_json(const Json& object) {
  Axes axes;
  for (const auto& [name, value] : object.items()) axes.push_back({name, value});
  return axes;
}

}  // namespace warpsmith
