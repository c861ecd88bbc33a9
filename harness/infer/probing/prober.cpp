#include "harness/infer/probing/prober.hpp"

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/launch/buffer.hpp"

namespace warpsmith::infer {
namespace {

constexpr std::size_t margin_bytes = 1 << 20;
constexpr std::size_t room_bytes = std::size_t{1} << 28;
constexpr std::size_t sampled_room_bytes = (std::size_t{1} << 32) - 2 * margin_bytes;
constexpr std::uint64_t sampled_blocks = 3;
constexpr std::uint64_t whole_instructions = 30'000'000;
constexpr std::uint64_t sampled_instructions = 1'500'000;

/// The launcher works out what the file allocates, and tells it through one more tensor.
void add_report(Task& task, const std::vector<std::string>& allocated) {
  std::string bytes;
  for (const std::string& each : allocated) bytes += "(unsigned long long)(" + (each.empty() ? "0" : each) + "), ";
  task.tensors.push_back(
      {.name = "warpsmith_report", .shape = {{std::to_string(allocated.size())}}, .dtype = DType::f64});
  task.call.insert(task.call.rfind('\n') + 1,
                   "const unsigned long long warpsmith_bytes[] = {" + bytes +
                       "};\ncudaMemcpy((double*)warpsmith_report, warpsmith_bytes, sizeof warpsmith_bytes, "
                       "cudaMemcpyHostToDevice);\n");
}

}  // namespace

Prober::Prober(Task task, const std::vector<std::string>& allocated, const DeviceSpec& spec)
    : task_(std::move(task)), emulator_(emulator::make_emulator(spec)) {
  for (const std::string& bytes : allocated) is_allocated_.push_back(!bytes.empty());
  if (std::ranges::count(is_allocated_, true) > 0) add_report(task_, allocated);
  program_ = Compiler(task_, spec.architecture()).compile(task_.baseline.text, Way::fast);
}

Probe Prober::run(const Trial& trial) {
  emulator::Settings& settings = emulator_->settings();
  settings = {.check_races = trial.is_strict, .check_unwritten = trial.is_strict, .schedule = trial.schedule};
  TouchWatch watch(*emulator_);
  std::vector<Buffer> buffers;
  std::vector<std::uint64_t> addresses;
  CallArguments arguments;
  const std::size_t count = trial.fillings.size();
  for (Tensor& tensor : task_.tensors) {
    const std::size_t bytes = margin_bytes + (trial.is_sampled ? sampled_room_bytes : room_bytes);
    const Extent whole = buffers.emplace_back(*emulator_, bytes, tensor.name, info(tensor.dtype).bytes).extent();
    if (addresses.size() < count)
      watch.watch(whole, whole.address + margin_bytes, tensor.dtype, trial.fillings[addresses.size()]);
    if (tensor.is_on_host) arguments.host_tensors.push_back(whole);
    if (tensor.is_on_host && !trial.host_elements.empty())
      tensor.shape = {{std::to_string(trial.host_elements[addresses.size()])}};
    addresses.push_back(whole.address + margin_bytes);
    arguments.tensors.push_back(whole);
    settings.outputs.push_back(whole.address);
  }
  const Axes axes(trial.axes.begin(), trial.axes.begin() + std::ssize(task_.axes));
  arguments.words = call_words(task_, Precision::declared, axes, addresses, trial.scalars);

  Probe probe;
  call(trial, arguments, watch, probe);
  std::vector<std::uint64_t> reported(count);
  if (addresses.size() > count) emulator_->read(addresses.back(), std::as_writable_bytes(std::span(reported)));
  for (std::size_t i = 0; i < count; ++i) {
    TensorProbe& tensor = probe.tensors.emplace_back(watch.touches(i));
    if (i < is_allocated_.size() && is_allocated_[i])
      tensor.allocated = static_cast<std::int64_t>(reported[i] / info(task_.tensors[i].dtype).bytes);
    if (trial.keeps_values) tensor.values = watch.written_values(i);
  }
  return probe;
}

void Prober::call(const Trial& trial, const CallArguments& arguments, TouchWatch& watch, Probe& probe) {
  emulator::Settings& settings = emulator_->settings();
  settings.extra_checkers = {&watch};
  const std::uint64_t budget = trial.is_sampled ? sampled_instructions : whole_instructions;
  settings.instruction_budget = budget;
  if (trial.is_sampled) settings.max_blocks = sampled_blocks;
  try {
    if (!loaded_) loaded_ = std::make_unique<LoadedProgram>(program_, *emulator_);
    loaded_->call(arguments);
  } catch (const Rejection& rejection) {
    probe.fault = rejection.finding;
    probe.fault->axes = trial.axes;
    if (probe.ends_in(Verdict::timeout)) probe.spent = static_cast<double>(budget);
    loaded_.reset();
  }
  settings.extra_checkers.clear();
  static_cast<void>(emulator_->take_printed());
  probe.launches = watch.launches();
  probe.works_in_tiles = watch.works_in_tiles();
  const std::vector<emulator::LaunchCounters> counted = emulator_->take_counters();
  for (std::size_t i = 0; i < std::min(counted.size(), probe.launches.size()); ++i) {
    const auto blocks = static_cast<double>(probe.launches[i].grid.count());
    const auto run = static_cast<double>(std::max<std::uint64_t>(counted[i].blocks_run, 1));
    // A tensor core's instruction takes the emulator as long as dozens of others.
    const emulator::Counters& total = counted[i].total;
    const double work = static_cast<double>(total.warp_instructions) + static_cast<double>(total.flops) / 256;
    probe.spent += work;
    probe.cost += work * blocks / run;
    probe.is_whole = probe.is_whole && run >= blocks;
  }
}

}  // namespace warpsmith::infer
