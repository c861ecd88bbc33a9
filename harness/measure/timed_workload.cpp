#include "harness/measure/timed_workload.hpp"

namespace warpsmith {
namespace {

/// A plan that was shaped by data that its launcher read back is right only for those data.
bool depends_on_values(const Timed& timed) {
  const auto* plan = std::get_if<const LaunchPlan*>(&timed);
  return plan != nullptr && (*plan)->bytes_read_back > 0;
}

}  // namespace

TimedWorkload::TimedWorkload(Bench& bench, const Case& checked, Examination& examination)
    : bench_(bench),
      checked_(checked),
      examination_(examination),
      turn_(bench.reserve_gpu(checked.axes)),
      processor_(bench.gpu_oracle->processor()),
      tensors_(bench.task, checked.axes, *bench.gpu),
      arguments_(tensors_.arguments(draw_scalars(bench.task, checked))) {
  bench.prepare(*bench.gpu, checked.axes);
  arguments_.for_replay = true;
  load(checked);
  plan_ = examination.call(arguments_);
}

void TimedWorkload::load(const Case& test) {
  tensors_.spoil(garbage_for(test));
  tensors_.draw_inputs(processor_, test);
}

TimedWorkload::Times TimedWorkload::time_against(const Program& other) {
  std::optional<LoadedProgram> loaded;
  LaunchPlan plan;
  try {
    load(checked_);
    plan = loaded.emplace(other, *bench_.gpu).call(arguments_);
  } catch (const Rejection& rejection) {
    throw OthersFault{rejection};
  }
  return interleave(&plan);
}

TimedWorkload::Times TimedWorkload::time_against(const LibraryCall& other) {
  try {
    const Case test = bench_.with_new_values(checked_);
    load(test);
    bench_.gpu->run(other);
    tensors_.require_unchanged(processor_, test);
    static_cast<void>(bench_.gpu_oracle->judge(test, tensors_.outputs(processor_)));
  } catch (const Rejection& rejection) {
    throw OthersFault{rejection};
  }
  return interleave(&other);
}

TimedWorkload::Times TimedWorkload::interleave(Timed other) {
  TimingRequest request{.plans = {other, &plan_}, .cold_cache = bench_.task.cold_cache};
  bool is_others_turn = true;
  Case latest;
  request.prepare = [&](std::size_t which, int /*round*/) {
    is_others_turn = which == 0;
    latest = depends_on_values(request.plans[which]) ? checked_ : bench_.with_new_values(checked_);
    load(latest);
  };
  // Only saved for now: the truth may not be on the card until the candidate has run for the last time.
  Case witnessed;
  Outputs outputs;
  request.witness = [&](int /*round*/) {
    tensors_.require_unchanged(processor_, latest);
    witnessed = latest;
    outputs.clear();
    outputs = tensors_.saved_outputs(processor_);
  };

  std::vector<Measured> times;
  try {
    times = bench_.gpu->time(request);
  } catch (const Rejection& rejection) {
    if (is_others_turn) throw OthersFault{rejection};
    throw;
  }
  examination_.check_timed(witnessed, outputs);
  return {std::move(times[0]), std::move(times[1])};
}

std::optional<HardwareCounters> TimedWorkload::count(CounterTier tier) {
  return bench_.gpu->count({&plan_, tier, bench_.task.cold_cache, [&] { load(checked_); }});
}

}  // namespace warpsmith
