#include "harness/verify/block_sample.hpp"

#include "harness/base/error.hpp"
#include "harness/evaluator.hpp"
#include "harness/measure/profile.hpp"
#include "harness/verify/preparation.hpp"

namespace warpsmith {
namespace {

/// Untouched memory is free, but a launcher may well fill or copy a whole tensor.
constexpr double most_bytes_moved = 512 << 20;

constexpr std::uint64_t counted_instructions = 12'000'000;  // By warps.

/// One call of a freshly loaded program, under a SampleWatch.
class WatchedCall {
 public:
  WatchedCall(Bench& bench, const Case& test, const SampleRequest& request, int last_launch)
      : emulator_(*bench.emulator),
        scope_(emulator_, {}),
        workspace_(bench.task, test.axes, emulator_, request.precision),
        inputs_(draw_scalars(bench.task, test, request.disturbance)),
        arguments_(workspace_.arguments(inputs_)),
        watch_(bench.task, test, request.disturbance, request.precision, arguments_.tensors, request.limits,
               last_launch) {
    watch_.draw_small_inputs(bench.host_oracle.processor(), emulator_);
  }

  /// The plan lasts as long as this does.
  LaunchPlan run(const Program& program, emulator::Settings settings) {
    loaded_.emplace(program, emulator_);
    settings.extra_checkers.insert(settings.extra_checkers.begin(), &watch_);
    const SettingsScope scope(emulator_, std::move(settings));
    if (!emulator_.settings().count) return loaded_->call(arguments_);
    return prepare_and_call(workspace_, *loaded_, inputs_,
                            [&](const LaunchPlan& /*untimed*/) { return emulator_.take_counters(); });
  }

  [[nodiscard]] Sampled finish() { return watch_.finish(); }

 private:
  emulator::Emulator& emulator_;
  SettingsScope scope_;
  Workspace workspace_;
  Inputs inputs_;
  CallArguments arguments_;
  SampleWatch watch_;
  std::optional<LoadedProgram> loaded_;
};

}  // namespace

SampleOutcome run_sample(Bench& bench, const Program& program, const Case& test, const SampleRequest& request) {
  SampleOutcome outcome;
  outcome.tensors.resize(bench.task.tensors.size());
  outcome.dry = DryRuns(bench.task, program, bench.emulator->spec(), request.precision).call(test);
  const DryCall& dry = outcome.dry;
  outcome.fault = dry.refusal;
  if (dry.route.ending == Route::Ending::unknown || dry.bytes_moved > most_bytes_moved) {
    outcome.fault = Finding{Verdict::unsupported, "its launcher has too much to do"};
  }
  if (outcome.fault) return outcome;

  emulator::Settings settings{.instruction_budget = request.limits.instructions,
                              .choose_blocks = request.blocks,
                              .check_races = request.judged != nullptr};
  settings.accepts = request.judged != nullptr ? request.judged->acceptor(test.axes) : bench.trusting_acceptor();
  if (request.judged != nullptr && request.judged->coverage != nullptr)
    settings.extra_checkers = {request.judged->coverage};
  settings.extra_checkers.insert(settings.extra_checkers.end(), request.checkers.begin(), request.checkers.end());
  try {
    WatchedCall call(bench, test, request, dry.ends_in_kernel ? dry.route.launches : 0);
    try {
      outcome.bytes_read_back = call.run(program, std::move(settings)).bytes_read_back;
    } catch (const Rejection& rejection) {
      outcome.fault = rejection.finding;
    }
    static_cast<Sampled&>(outcome) = call.finish();
    outcome.is_cut |= outcome.fault.has_value();
  } catch (const EnvironmentError& error) {
    // Such as too little address space.
    outcome.fault = Finding{Verdict::unsupported, error.what()};
  }
  return outcome;
}

std::optional<WorkloadProfile> profile_sample(Bench& bench, const Program& program, const Case& test) {
  emulator::Emulator& emulator = *bench.emulator;
  if (DryRuns(bench.task, program, emulator.spec()).call(test).bytes_moved > most_bytes_moved) return std::nullopt;
  for (const std::uint64_t blocks : {32, 2}) {
    try {
      WatchedCall call(bench, test, {.limits = {.pages = UINT64_MAX}}, 0);
      emulator::Settings settings{.instruction_budget = counted_instructions, .max_blocks = blocks, .count = true};
      settings.accepts = bench.trusting_acceptor();
      const LaunchPlan plan = call.run(program, std::move(settings));
      WorkloadProfile profile = profile_plan(emulator.spec(), plan, emulator.take_counters(), bench.task.cold_cache);
      if (call.finish().is_cut) profile.counter_source = CounterSource::emulator_sampled;
      return profile;
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::timeout) break;
    }
  }
  return std::nullopt;
}

void model_unverified(Bench& bench, const Job& job, Evaluation& evaluation) {
  const Program program = bench.compiler.compile(job.source, Way::fast);
  evaluation.compiler = program.compiler;
  for (const Workload& workload : bench.task.workloads) {
    std::optional<WorkloadProfile> profile = profile_sample(bench, program, {.axes = workload.axes, .seed = job.seed});
    if (!profile) throw Rejection(Verdict::unsupported, "a sample of its blocks cannot run alone");
    profile->axes = profile->declared_axes = workload.axes;
    profile->weight = workload.weight;
    evaluation.workloads.push_back(std::move(*profile));
  }
}

}  // namespace warpsmith
