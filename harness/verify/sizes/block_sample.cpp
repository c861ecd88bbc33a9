#include "harness/verify/sizes/block_sample.hpp"

#include "harness/base/error.hpp"
#include "harness/emulator/observers/counting.hpp"
#include "harness/evaluator.hpp"
#include "harness/measure/launch_sample.hpp"
#include "harness/measure/profile.hpp"
#include "harness/verify/checks/rules.hpp"
#include "harness/verify/preparation.hpp"

namespace warpsmith {
namespace {

/// Untouched memory is free, but a launcher may well fill or copy a whole tensor.
constexpr double most_bytes_moved = 512 << 20;

/// A call of no more warp instructions than this runs whole, so that later launches read what earlier ones wrote.
constexpr std::uint64_t affordable_instructions = 4'000'000;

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
    const SettingsScope scope(emulator_, watching(std::move(settings)));
    if (!emulator_.settings().count) return loaded_->call(arguments_);
    return prepare_and_call(workspace_, *loaded_, inputs_,
                            [&](const LaunchPlan& /*untimed*/) { return emulator_.take_counters(); });
  }

  /// The settings under which blocks of this call can run.
  [[nodiscard]] emulator::Settings watching(emulator::Settings settings) {
    settings.extra_checkers.insert(settings.extra_checkers.begin(), &watch_);
    return settings;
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

const SampleRequest unlimited_pages{.limits = {.pages = UINT64_MAX}};

WorkloadProfile model_whole(Bench& bench, const Program& program, const Case& test) {
  emulator::Emulator& emulator = *bench.emulator;
  WatchedCall call(bench, test, unlimited_pages, 0);
  const LaunchPlan plan = call.run(
      program,
      {.instruction_budget = 4 * affordable_instructions, .count = true, .accepts = bench.trusting_acceptor()});
  return profile_plan(emulator.spec(), plan, emulator.take_counters(), bench.task.cold_cache);
}

/// Calls the launcher without running a block, and then samples each launch of its plan. Empty if they are small.
std::optional<WorkloadProfile> model_large(Bench& bench, const Program& program, const Case& test) {
  emulator::Emulator& emulator = *bench.emulator;
  WatchedCall call(bench, test, unlimited_pages, 0);
  const emulator::Settings settings{.accepts = bench.trusting_acceptor()};
  const LaunchPlan plan = call.run(program, {.max_blocks = 0, .count = true});
  const std::vector<CountedLaunch> launches = counted_launches(plan, emulator.take_counters());
  const SettingsScope scope(emulator, call.watching(settings));
  std::vector<emulator::LaunchCounters> counts = sample_launches(emulator, launches);
  std::uint64_t work = 0;
  for (const emulator::LaunchCounters& launch : counts) work += emulator::work_of(launch.total);
  if (work <= affordable_instructions) return std::nullopt;
  WorkloadProfile profile = profile_plan(emulator.spec(), plan, std::move(counts), bench.task.cold_cache);
  profile.counter_source = CounterSource::emulator_sampled;
  return profile;
}

/// Throws a Rejection if a launch fails, or its blocks cannot be sampled.
WorkloadProfile model_from_sample(Bench& bench, const Program& program, const Case& test) {
  const DryCall dry = DryRuns(bench.task, program, bench.emulator->spec()).call(test);
  if (dry.bytes_moved > most_bytes_moved) {
    throw Rejection(Verdict::unsupported, "its launcher fills or copies too much memory for a sample of blocks");
  }
  Finding obstacle{Verdict::unsupported, "its work lies in blocks that a sample misses"};
  try {
    if (std::optional<WorkloadProfile> profile = model_large(bench, program, test)) return std::move(*profile);
  } catch (const Rejection& rejection) {
    obstacle = rejection.finding;
    if (obstacle.verdict == Verdict::memory_error && dry.route.launches > 1) {
      obstacle.verdict = Verdict::unsupported;
      obstacle.message += "; the sample may lack what the blocks of an earlier launch write";
    } else if (obstacle.verdict != Verdict::unsupported) {
      throw;
    }
  }
  try {
    return model_whole(bench, program, test);
  } catch (const Rejection& rejection) {
    if (rejection.finding.verdict != Verdict::timeout) throw;
    throw Rejection(obstacle.verdict, obstacle.message, obstacle.line);
  }
}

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
  try {
    return model_from_sample(bench, program, test);
  } catch (const Rejection&) {
    return std::nullopt;
  }
}

void model_unverified(Bench& bench, const Job& job, Evaluation& evaluation) {
  evaluation.checks = {"source_rules", "compile"};
  try {
    evaluation.warnings = check_source(bench.task, bench.compiler, job.source);
  } catch (const Rejection& rejection) {
    // What would make a verdict empty, such as a table of weights that nothing fills, seldom changes a time.
    if (rejection.finding.verdict != Verdict::unsupported) throw;
    evaluation.warnings = {rejection.finding.message};
  }
  const Program program = bench.compiler.compile(job.source, Way::fast);
  evaluation.compiler = program.compiler;
  evaluation.checks.insert(evaluation.checks.end(), {"sandbox", "launch"});
  for (const Workload& workload : bench.task.workloads) {
    WorkloadProfile profile = model_from_sample(bench, program, {.axes = workload.axes, .seed = job.seed});
    profile.axes = profile.declared_axes = workload.axes;
    profile.weight = workload.weight;
    profile.baseline_time = profile.time;
    evaluation.workloads.push_back(std::move(profile));
  }
}

}  // namespace warpsmith
