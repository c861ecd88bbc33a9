#include "gpu_check/probes.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "gpu_check/bare_device.hpp"
#include "gpu_check/subjects.hpp"
#include "harness/base/error.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/shared_library.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/judge.hpp"
#include "harness/measure/profile.hpp"
#include "harness/task/task_request.hpp"
#include "harness/verify/bench.hpp"
#include "harness/verify/oracle/score.hpp"

namespace warpsmith::gpu_check {
namespace {

/// The first pays for the oracle. Three let a majority overrule a 95% interval that misses by chance.
constexpr int evaluations = 3;

Task task_of(const Json& request) { return load_task(task_request_from_json(request.at("task"))); }
DeviceChoice card_of(const Json& request) { return {.gpu = request.at("gpu").get<int>()}; }

bool is_hardware() { return SharedLibrary("libcuda.so.1").find<void()>("warpsmith_reset_fake_driver") == nullptr; }

/// A program, loaded on a device with its tensors, that has made one call.
class Call {
 public:
  Call(const Task& task, const Program& program, const Inputs& inputs, Device& device)
      : inputs_(inputs), workspace_(task, inputs.axes, device), loaded_(program, device) {
    again();
  }

  void restore() { workspace_.load(inputs_); }

  void again() {
    restore();
    CallArguments arguments = workspace_.arguments(inputs_);
    arguments.for_replay = true;
    plan_ = loaded_.call(arguments);
  }

  [[nodiscard]] const LaunchPlan& plan() const { return plan_; }
  [[nodiscard]] std::vector<Bytes> outputs() const { return workspace_.outputs(); }

 private:
  const Inputs& inputs_;
  Workspace workspace_;
  LoadedProgram loaded_;
  LaunchPlan plan_;
};

/// Positive, so that no sum cancels and two orders of adding stay close.
Inputs inputs_at(const Task& task, const Axes& axes) { return draw_inputs(task, {axes, Values::positive, 1}); }

/// Inputs are not restored between samples, which would cross the bus each time. Only the time is wanted.
Measured time_call(Bench& bench, const Call& call) {
  return bench.gpu->time({.plans = {&call.plan()}, .cold_cache = bench.task.cold_cache}).front();
}

Json probe_card(const Json& request) {
  const std::unique_ptr<Gpu> gpu = open_gpu(request.at("gpu"));
  const DeviceSpec& spec = gpu->spec();
  return {{"name", spec.name},
          {"hardware", is_hardware()},
          {"architecture", spec.architecture()},
          {"toolkit", toolkit().version},
          {"sms", spec.sms},
          {"clock_mhz", spec.clock_mhz},
          {"l2_mib", spec.l2_mib},
          {"dram_gb_per_s", spec.dram_gb_per_s},
          {"l2_gb_per_s", spec.l2_gb_per_s},
          {"fp32_tflops", spec.fp32_tflops},
          {"fp64_tflops", spec.fp64_tflops},
          {"tensor_fp16_tflops", spec.tensor_fp16_tflops},
          {"launch_us", spec.launch_us},
          {"latency_cycles",
           {{"l1", spec.l1_latency_cycles}, {"l2", spec.l2_latency_cycles}, {"dram", spec.dram_latency_cycles}}},
          {"warnings", gpu->take_warnings()}};
}

Json probe_agreement(const Json& request) {
  Bench bench(task_of(request), card_of(request));
  const Task& task = bench.task;
  if (const auto need = unmet_need(task.baseline.text, bench.gpu->spec())) return {{"skipped", *need}};
  bench.threads = request.at("threads");
  const Axes axes = bench.budget.fit_workload(task.workloads.front().axes, CaseSize::workload);
  const Inputs inputs = inputs_at(task, axes);

  bench.prepare(*bench.emulator, axes);
  bench.emulator->settings().count = true;
  const Call emulated(task, bench.baseline.program(), inputs, *bench.emulator);
  const WorkloadProfile model =
      profile_plan(bench.gpu->spec(), emulated.plan(), bench.emulator->take_counters(), task.cold_cache);

  Call real(task, bench.baseline.program(), inputs, *bench.gpu);
  const double terms = bench.budget.demand(axes).longest_reduction;
  const Json outputs = compare_outputs(task, axes, emulated.outputs(), real.outputs(), terms);
  const Measured measured = time_call(bench, real);
  const CounterRequest counting{&real.plan(), CounterTier::full, task.cold_cache, [&] { real.restore(); }};
  const auto counted = request.at("count") == true ? bench.gpu->count(counting) : std::nullopt;
  return {{"outputs", {{"axes", axes_to_json(axes)}, {"tensors", outputs}}},
          {"counters",
           {{"emulator", HardwareCounters(model.counters.begin(), model.counters.end())},
            {"card", or_null(counted)},
            {"warnings", bench.gpu->take_warnings()}}},
          {"model",
           {{"shape", describe(axes)},
            {"modelled_us", time_us(model.time)},
            {"measured_us", measured.median_us()},
            {"timer", measured.timer},
            {"bound", model.bound},
            {"hardware", is_hardware()}}}};
}

/// For a task whose work is the product of its axes. The second guess makes up for a card that the first underfilled.
Axes shape_that_takes(double wanted_us, const Json& request) {
  Bench bench(task_of(request), card_of(request));
  Axes axes = bench.task.workloads.front().axes;
  for (int guess = 0; guess < 2; ++guess) {
    const Inputs inputs = inputs_at(bench.task, axes);
    const double took_us = time_call(bench, Call(bench.task, bench.baseline.program(), inputs, *bench.gpu)).median_us();
    const double factor = std::pow(wanted_us / took_us, 1.0 / static_cast<double>(axes.size()));
    for (std::size_t i = 0; i < axes.size(); ++i) {
      axes[i].value = bench.task.axes[i].at_most(std::llround(factor * static_cast<double>(axes[i].value) / 16) * 16);
    }
  }
  return axes;
}

Json probe_evaluation(const Json& request) {
  Task task = task_of(request);
  if (request.contains("resize_to_us")) task.workloads = {{shape_that_takes(request["resize_to_us"], request)}};
  Judge judge(task, card_of(request));
  Json runs = Json::array();
  for (int i = 0; i < evaluations; ++i) {
    // A comment that is new each time defeats the compile cache, as a real candidate does.
    const Clock::time_point start = Clock::now();
    const Job job{.source = fmt::format("{}\n// {}\n", task.baseline.text, start.time_since_epoch().count())};
    const Evaluation evaluation = judge.evaluate(job, request.at("threads"));
    if (evaluation.finding) throw Rejection(evaluation.verdict(), evaluation.finding->message);
    const WorkloadProfile& workload = evaluation.workloads.at(0);
    const Speedup speedup = evaluation.speedup.value();
    runs.push_back({{"seconds", Seconds(Clock::now() - start).count()},
                    {"shape", describe(workload.axes)},
                    {"measured_us", time_us(workload.time)},
                    {"speed_of_light_us", workload.speed_of_light_us},
                    {"ratio", speedup.ratio},
                    {"low", speedup.low},
                    {"high", speedup.high},
                    {"warnings", evaluation.warnings}});
  }
  return {{"runs", runs}, {"hardware", is_hardware()}};
}

/// ncu sees kernels one by one, and not the fills and gaps that a call's time includes. So each step is a plan.
Json probe_kernels(const Json& request) {
  Bench bench(task_of(request), card_of(request));
  const Inputs inputs = inputs_at(bench.task, bench.task.workloads.front().axes);
  const Call call(bench.task, bench.baseline.program(), inputs, *bench.gpu);
  std::vector<LaunchPlan> steps;
  for (const Step& step : call.plan().steps) {
    if (std::holds_alternative<Launch>(step.operation)) steps.push_back({{{step.operation}}});
  }
  TimingRequest timing{.cold_cache = bench.task.cold_cache};
  for (const LaunchPlan& step : steps) timing.plans.emplace_back(&step);
  const std::vector<Measured> times = bench.gpu->time(timing);

  Json launches = Json::array();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    launches.push_back({{"symbol", std::get<Launch>(steps[i].steps[0].operation).kernel->symbol},
                        {"measured_us", times[i].median_us()},
                        {"timer", times[i].timer}});
  }
  return {{"shape", describe(inputs.axes)}, {"cold_cache", bench.task.cold_cache}, {"launches", launches}};
}

Json probe_bare(const Json& request) {
  const Task task = task_of(request);
  const std::unique_ptr<Device> device = open_bare_device(request.at("gpu"), request.value("flush_cache", false));
  const std::string source = read_file(request.at("source").get<std::string>());
  const Program program = Compiler(task, device->spec().architecture()).compile(source, Way::fast);
  const Inputs inputs = inputs_at(task, task.workloads.front().axes);
  Call call(task, program, inputs, *device);
  for (int made = 1; made < request.value("calls", 1); ++made) call.again();
  return Json::object();
}

std::string element_text(const Bytes& data, DType dtype, std::size_t index) {
  double value = 0;
  decode(dtype, &data[index * info(dtype).bytes], {&value, 1});
  return dtype == DType::u32 ? fmt::format("{:#010x}", static_cast<std::uint32_t>(value)) : fmt::format("{}", value);
}

}  // namespace

Json compare_outputs(const Task& task, const Axes& axes, const std::vector<Bytes>& emulated,
                     const std::vector<Bytes>& on_card, double terms) {
  constexpr std::size_t most_examples = 32;
  const double limit = 2 * error_floor(terms);  // Both sides round.
  Json entries = Json::array();
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    const Tensor& tensor = task.tensors[i];
    if (!tensor.is_output()) continue;
    const std::size_t length = row_length(task, tensor, axes);
    const std::size_t width = info(tensor.dtype).bytes;
    std::size_t differing = 0;
    std::vector<std::string> examples;
    // One example from each row, since a test kernel gives each of its instructions a row.
    for (std::size_t start = 0; start < tensor.elements(axes); start += length) {
      const auto row = [&](const Bytes& all) { return std::span(all).subspan(start * width, length * width); };
      const Truth truth{tensor.dtype, row(on_card[i]), {}, length, tensor.dtype == DType::f64 ? 0x1p-53 : 0x1p-24, 2};
      const Score found = score(tensor.dtype, row(emulated[i]), truth, limit);
      differing += found.over_limit;
      if (found.over_limit == 0 || examples.size() == most_examples) continue;
      const std::size_t at = start + found.first_over;
      examples.push_back(fmt::format("{} is {} emulated and {} on the card", element_name(tensor, axes, at),
                                     element_text(emulated[i], tensor.dtype, at),
                                     element_text(on_card[i], tensor.dtype, at)));
    }
    entries.push_back({{"name", tensor.name},
                       {"identical", emulated[i] == on_card[i]},
                       {"differing", differing},
                       {"examples", examples}});
  }
  return entries;
}

Json run_probe(const Json& request) {
  const std::string probe = request.at("probe");
  if (probe == "card") return probe_card(request);
  if (probe == "agreement") return probe_agreement(request);
  if (probe == "evaluation") return probe_evaluation(request);
  if (probe == "kernels") return probe_kernels(request);
  if (probe == "bare") return probe_bare(request);
  throw InputError("unknown probe " + probe);
}

}  // namespace warpsmith::gpu_check
