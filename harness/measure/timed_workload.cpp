#include "harness/measure/timed_workload.hpp"

#include "harness/verify/cases/structured_inputs.hpp"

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
      arguments_(tensors_.arguments(draw_scalars(bench.task, checked), CallStage::call)) {
  bench.prepare(*bench.gpu, checked.axes);
  arguments_.for_replay = true;
  record_plan();
}

void TimedWorkload::record_plan() {
  prepared_ = prepare([this](const CallArguments& given) { return examination_.call(given); });
  plan_ = examination_.call(arguments_);
}

TimedWorkload::Prepared TimedWorkload::prepare(const Preparation::Caller& call) {
  Preparation().load(tensors_, processor_, checked_, garbage_for(checked_), call);
  Prepared prepared;
  for (std::size_t i = 0; i < arguments_.tensors.size(); ++i) {
    const Tensor& tensor = bench_.task.tensors[i];
    const Extent& own = arguments_.tensors[i];
    if (!tensor.is_prepared || tensor.is_input() || own.bytes == 0) continue;
    prepared.emplace_back(own, Buffer(*bench_.gpu, own.bytes, tensor.name, 1));
    bench_.gpu->copy({prepared.back().second.extent(), own.address});
  }
  return prepared;
}

void TimedWorkload::load(const Case& test, const Prepared& prepared) {
  tensors_.spoil(garbage_for(test), [](const Tensor& tensor) { return !tensor.is_input() && !tensor.is_prepared; });
  // What a file or a formula gives would have to come from the host each time, and would be the same.
  tensors_.draw_inputs(processor_, test, {}, [&](const Tensor& tensor) {
    return !tensor.is_prepared && (tensor.role == Role::inout || !is_given(bench_.task, tensor, test));
  });
  for (const auto& [own, copy] : prepared) bench_.gpu->copy({own, copy.extent().address});
}

std::optional<Measured> TimedWorkload::time_prepare() {
  if (bench_.task.prepare.empty()) return std::nullopt;
  CallArguments arguments = tensors_.arguments(draw_scalars(bench_.task, checked_), CallStage::prepare);
  arguments.for_replay = true;
  const LaunchPlan plan = examination_.call(arguments);
  Measured time = bench_.gpu->time({.plans = {&plan}}).at(0);
  // The launcher may have moved its own memory, which the old plan points into.
  record_plan();
  return time;
}

TimedWorkload::Times TimedWorkload::time_against(const Program& other) {
  std::optional<LoadedProgram> loaded;
  LaunchPlan plan;
  Prepared others;
  try {
    loaded.emplace(other, *bench_.gpu);
    // The second plan, like the candidate's, is free of what only a first call does.
    for (int call = 0; call < 2; ++call) {
      others.clear();
      others = prepare([&](const CallArguments& given) { return loaded->call(given); });
      plan = loaded->call(arguments_);
    }
  } catch (const Rejection& rejection) {
    throw OthersFault{rejection};
  }
  return interleave(&plan, others);
}

TimedWorkload::Times TimedWorkload::time_against(const LibraryCall& other) {
  Prepared others;
  try {
    others = prepare([&](const CallArguments& given) {
      // A library's call takes its words from `arguments()`.
      const CallArguments usual = std::exchange(arguments_, given);
      bench_.gpu->run(other);
      arguments_ = usual;
      return LaunchPlan();
    });
    const Case test = bench_.with_new_values(checked_);
    load(test, others);
    bench_.gpu->run(other);
    tensors_.require_unchanged(processor_, test);
    static_cast<void>(bench_.gpu_oracle->judge(test, tensors_.outputs(processor_)));
  } catch (const Rejection& rejection) {
    throw OthersFault{rejection};
  }
  return interleave(&other, others);
}

TimedWorkload::Times TimedWorkload::interleave(Timed other, const Prepared& others) {
  TimingRequest request{.plans = {other, &plan_}, .cold_cache = bench_.task.cold_cache};
  bool is_others_turn = true;
  Case latest;
  request.prepare = [&](std::size_t which, int /*round*/) {
    is_others_turn = which == 0;
    latest = depends_on_values(request.plans[which]) ? checked_ : bench_.with_new_values(checked_);
    load(latest, is_others_turn ? others : prepared_);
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
  return bench_.gpu->count({&plan_, tier, bench_.task.cold_cache, [&] { load(checked_, prepared_); }});
}

}  // namespace warpsmith
