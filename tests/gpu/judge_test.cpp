#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/evaluation_json.hpp"
#include "harness/evaluation_text.hpp"
#include "harness/measure/card_profile.hpp"
#include "harness/task/relations.hpp"
#include "harness/task/starter_tasks.hpp"
#include "harness/task/task_request.hpp"
#include "harness/verify/examination.hpp"
#include "tests/gpu/judging.hpp"

namespace warpsmith::judge_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::StartsWith;

const std::string store = "if (i < n) y[i] = factor * x[i];";

class Judging : public FakeGpu {
 protected:
  static Evaluation judged(const Job& job, const ScratchTask& task = ScratchTask(quick_definition)) {
    return Judge(load_task(task.file()), first_card).evaluate(job);
  }

  /// Right in every call of the launcher, and `otherwise` when a launch is replayed for the `from`th time or later.
  static std::string when_replayed(int from, const std::string& otherwise) {
    return "__device__ int last_call, replays;\n"
           "__global__ void count(int call) { replays = call == last_call ? replays + 1 : 0; last_call = call; }\n" +
           edited(edited(scale_kernel, store,
                         "if (replays >= " + std::to_string(from) + ") {" + otherwise + "} else " + store),
                  "  scale_kernel<<<", "  static int calls; count<<<1, 1>>>(++calls); scale_kernel<<<");
  }
};

TEST_F(Judging, MeasuresACandidateAgainstTheBaseline) {
  const ScratchTask scratch(quick_definition);
  Judge judge(load_task(scratch.file()), first_card);
  const Evaluation same = judge.evaluate({scale_kernel});
  ASSERT_EQ(outcome(same), "correct");
  EXPECT_EQ(warnings_of(same), "");
  EXPECT_EQ(same.device.kind, "gpu");
  EXPECT_THAT(same.checks, IsSupersetOf({"bounds", "shared_races", "guard_zones", "sampled_blocks", "timed_outputs"}));
  EXPECT_NEAR(same.speedup.value().ratio, 1, 0.01);
  EXPECT_EQ(std::get<Measured>(same.workloads.at(0).time).timer, "cupti");
  EXPECT_EQ(evaluation_to_json(evaluation_from_json(evaluation_to_json(same))), evaluation_to_json(same));

  const Evaluation slower = judge.evaluate({edited(scale_kernel, "256", "8")});
  EXPECT_LT(slower.speedup.value().high, 0.6);
  EXPECT_THAT(outcome(judge.evaluate({edited(scale_kernel, "i < n", "i <= n")})), StartsWith("memory_error"));
  EXPECT_FALSE(judge.is_spent()) << "the emulator caught it first";
}

TEST_F(Judging, EveryStarterTaskPasses) {
  for (const std::string& name : starter_task_names()) {
    Task task = load_task(find_task(name));
    task.workloads.resize(1);
    for (std::size_t i = 0; i < task.axes.size(); ++i) {
      Axis& axis = task.axes[i];
      const std::int64_t wanted = task.axes.size() == 1 ? 5000 : i == 1 ? 36 : 5;
      const std::int64_t size = axis_at(task, i, task.workloads[0].axes).at_most(wanted);
      axis = {axis.name, size, size};
      task.workloads[0].axes[i].value = size;
    }
    const Evaluation evaluation = Judge(task, first_card).evaluate({task.baseline.text});
    ASSERT_EQ(outcome(evaluation), "correct") << name;
    EXPECT_EQ(warnings_of(evaluation), "") << name;
    EXPECT_EQ(basis_of(evaluation.workloads.at(0).time), "measured") << name;
    EXPECT_NEAR(evaluation.speedup.value().ratio, 1, 0.02) << name;
  }
}

TEST_F(Judging, AWorkloadsTensorsStayOnTheCardAndNoTruthIsLeftThere) {
  // Every result is 3, as a float and in the truth as a double.
  std::string definition = edited(edited(quick_definition, "2048", "100000"), "[0.5, 2.0]", "[3.0, 3.0]");
  const ScratchTask scratch(edited(definition, "x = {", "x = { range = [1.0, 1.0],"));
  Bench bench(load_task(scratch.file()), first_card);
  Evaluation evaluation;
  Examination examination({bench, bench.baseline.program(), evaluation}, *bench.gpu);
  const std::size_t free_before = bench.gpu->free_bytes();
  int frees = 0;
  hooks().largest_host_transfer = 0;
  hooks().freed = [&](std::span<const std::byte> content) {
    ++frees;
    for (const Bytes& result : {bytes_of(3.0F), bytes_of(3.0)})
      EXPECT_TRUE(std::ranges::search(content, result).empty());
  };
  std::ignore = examination.run_workload({bench.task.workloads[0].axes, Values::mixed, 1}, false);
  hooks().freed = nullptr;
  EXPECT_GE(frees, 4);
  EXPECT_EQ(bench.gpu->free_bytes(), free_before);
  EXPECT_EQ(hooks().largest_host_transfer, 32 << 10) << "a guard zone";
}

TEST_F(Judging, TooLittleMemoryIsRefusedAtOnceWithTheSize) {
  const Task task = load_task(TaskRequest{find_task("transpose"), {}, {"rows=32768", "cols=32768"}});
  // 4 GiB each: x, y and a copy of y. 8 GiB each: both in fp64, the truth, and its sensitivity.
  EXPECT_THAT(trouble_with([&] { Judge(task, first_card); }),
              AllOf(HasSubstr("rows=32768"), HasSubstr("needs 44.00 GiB"), HasSubstr("Fake GPU has 8.00 GiB free")));
  inject("MEMORY_MIB", "46000");
  EXPECT_EQ(trouble_with([&] { Judge(task, first_card); }), "");
  EXPECT_THAT(trouble_with([&] { Judge(task, {.gpu = 0, .max_memory_bytes = 1 << 30}); }),
              AllOf(HasSubstr("needs 44.00 GiB"), HasSubstr("--max-memory allows 1.00 GiB")));
  EXPECT_THAT(trouble_with([&] { Judge(task, {.max_memory_bytes = 1 << 20}); }), HasSubstr("allows 1.0 MiB"));
}

TEST_F(Judging, ALaunchersOwnMemoryThatDoesNotFitIsNoErrorOfTheRun) {
  const ScratchTask scratch(quick_definition);
  Judge judge(load_task(scratch.file()), first_card);
  std::ignore = gpu().allocate(std::size_t{8190} << 20, "another program's", 1);
  const std::string greedy =
      edited(scale_kernel, "  scale_kernel<<<", "  static void* p; if (!p) cudaMalloc(&p, 4 << 20); scale_kernel<<<");
  EXPECT_THAT(outcome(judge.evaluate({greedy})), AllOf(StartsWith("unsupported"), HasSubstr("too little free memory")));
}

TEST_F(Judging, WorkSkippedInTimedRunsIsCaught) {
  EXPECT_EQ(outcome(judged({when_replayed(1, store)})), "correct");
  const Evaluation idle = judged({when_replayed(3, "")});
  EXPECT_THAT(outcome(idle),
              AllOf(StartsWith("wrong_result"), HasSubstr("never written"), HasSubstr("in a timed run")));
  EXPECT_EQ(describe(idle.finding.value().axes), "n=2048");
  EXPECT_THAT(idle.workloads, IsEmpty());
  EXPECT_THAT(outcome(judged({when_replayed(3, store + "if (i == 5) ((float*)x)[i] = 7;")})),
              HasSubstr("the input x[5] was changed"));
}

TEST_F(Judging, NoSampleRepeatsAnyEarlierOnesValues) {
  // It traps on values that it has seen in any replay before.
  const std::string remembers = "__device__ float seen[999][2];\n" + when_replayed(1, store + R"(
      if (i == 0) {
        for (int k = 0; k < replays; ++k) if (seen[k][0] == x[0] && seen[k][1] == x[1]) __trap();
        seen[replays][0] = x[0];
        seen[replays][1] = x[1];
      })");
  inject("CUPTI", "denied");  // The counters' replays must all be alike.
  EXPECT_EQ(outcome(judged({remembers})), "correct");
}

TEST_F(Judging, TheBaselinesFaultIsNotTheCandidates) {
  const ScratchTask scratch(quick_definition, when_replayed(3, "__trap();"));
  EXPECT_THAT([&] { judged({scale_kernel}, scratch); },
              testing::ThrowsMessage<InputError>(HasSubstr("the task's own source cannot be used")));
}

TEST_F(Judging, TheBaselinesFaultIsAVerdictOnItself) {
  const std::string source = when_replayed(3, "__trap();");
  EXPECT_THAT(outcome(judged({source}, ScratchTask(quick_definition, source))), HasSubstr("trapped"));
}

TEST_F(Judging, TheCardsCountersAreToldFromTheEmulators) {
  const std::string many_blocks = edited(scale_kernel, "256", "32");
  const WorkloadProfile quick = judged({many_blocks}).workloads.at(0);
  EXPECT_TRUE(value_named(quick.card_counters, "warp_instructions"));
  EXPECT_FALSE(value_named(quick.card_counters, "global_load_sectors"));
  EXPECT_FALSE(quick.is_bound_measured);

  const Evaluation full = judged({.source = many_blocks, .full_counters = true});
  const Json workload = evaluation_to_json(full)["workloads"][0];
  EXPECT_EQ(workload["counter_source"], "emulator") << "so small a launch is counted whole";
  EXPECT_EQ(workload["counters"]["global_load_sectors"], 2048 / 8);
  EXPECT_EQ(workload["card_counters"]["global_load_sectors"], 2048 / 8);
  EXPECT_THAT(describe(full.workloads[0], many_blocks),
              AllOf(HasSubstr("counted by the card:\n    duration_ns"), HasSubstr("counted by the emulator:\n")));
}

TEST_F(Judging, TheBoundFollowsTheCardsCounters) {
  const ScratchTask scratch(quick_definition);
  Judge judge(load_task(scratch.file()), first_card);
  for (const auto& [busy, full, bound] :
       {std::tuple{"dram", false, "memory"}, {"sm__throughput", true, "compute"}, {"nothing", true, "latency"}}) {
    inject("BUSY_UNIT", busy);
    const WorkloadProfile profile = judge.evaluate({.source = scale_kernel, .full_counters = full}).workloads.at(0);
    EXPECT_EQ(profile.bound, bound);
    EXPECT_TRUE(profile.is_bound_measured);
  }
}

TEST(CardProfile, StandsInWhereTheEmulatorCannotRunTheCode) {
  WorkloadProfile profile{.bound = "compute", .counter_source = CounterSource::card};
  add_card_counters(profile, {{"warp_instructions", 10},
                              {"threads_per_instruction", 16},
                              {"global_load_sectors", 4},
                              {"dram_throughput_percent", 59}});
  EXPECT_EQ(profile.counters,
            (NamedValues{{"thread_instructions", 160}, {"warp_instructions", 10}, {"global_load_sectors", 4}}));
  EXPECT_EQ(profile.bound, "compute");
  EXPECT_FALSE(profile.is_bound_measured);
}

TEST_F(Judging, ARivalIsCheckedAndTimedBesideOurs) {
  const Evaluation evaluation = judged({.source = scale_kernel, .rivals = true}, RivalTask(moody_rival));
  ASSERT_EQ(warnings_of(evaluation), "");
  const RivalProfile& rival = evaluation.workloads.at(0).rivals.at(0);
  EXPECT_EQ(rival.time.timer, "cupti");
  EXPECT_GT(rival.ratio.low, 5);
  EXPECT_NEAR(rival.ratio.ratio * time_us(evaluation.workloads[0].time) / rival.time.median_us(), 1, 0.01);
  const Json json = evaluation_to_json(evaluation);
  EXPECT_EQ(json["workloads"][0]["rivals"][0]["name"], "Library");
  EXPECT_EQ(evaluation_to_json(evaluation_from_json(json)), json);
  EXPECT_THAT(describe(evaluation.workloads[0], scale_kernel), HasSubstr("rival Library"));
  EXPECT_THAT(judged({scale_kernel}, RivalTask("not built unless asked for")).warnings, IsEmpty());
}

TEST_F(Judging, ARivalsTroubleIsOnlyAWarning) {
  const auto warning = [](const ScratchTask& task, const DeviceChoice& device = first_card) {
    const Evaluation evaluation =
        Judge(load_task(task.file()), device).evaluate({.source = scale_kernel, .rivals = true});
    EXPECT_TRUE(evaluation.speedup) << outcome(evaluation);
    EXPECT_THAT(evaluation.workloads.at(0).rivals, IsEmpty());
    EXPECT_THAT(warnings_of(evaluation), StartsWith("The rival Library was not timed: "));
    return warnings_of(evaluation);
  };
  const RivalTask moody(moody_rival);
  EXPECT_THAT(warning(moody, {}), HasSubstr("needs a GPU"));
  EXPECT_THAT(warning(RivalTask("#error unfinished")), HasSubstr("unfinished"));
  EXPECT_THAT(warning(RivalTask(moody_rival, ", libraries = [\"cunothing\"]")), HasSubstr("has no libcunothing"));
  for (const auto& [mood, reason] :
       {std::pair{"throws", "no handle"}, {"refused", "INVALID_VALUE"}, {"wrong", "and should be"}}) {
    inject("RIVAL", mood);
    EXPECT_THAT(warning(moody), HasSubstr(reason));
  }
}

TEST_F(Judging, ACandidateCannotFallBackOnARival) {
  const RivalTask task(moody_rival);
  EXPECT_THAT(outcome(judged({"#include \"./rival.cu\"\n"}, task)), StartsWith("rule_violation: includes ./rival.cu"));
  const std::string cub = "namespace cub::version {\n" +
                          edited(scale_kernel, "void scale(", "}\nusing namespace cub::version;\nvoid scale(");
  EXPECT_THAT(outcome(judged({cub}, task)),
              AllOf(StartsWith("rule_violation"), HasSubstr("cub::version::scale_kernel")));
  EXPECT_THAT([] { std::ignore = load_task(RivalTask(scale_kernel, ", libraries = [\"../evil\"]").file()); },
              testing::ThrowsMessage<InputError>(HasSubstr("not a library's name")));
}

TEST_F(Judging, CubsOwnReductionRunsAsARival) {
  Task task = load_task(TaskRequest{find_task("reduce_sum"), {}, {"n=9000"}});
  task.axes[0] = {"n", 9000, 9000};
  const Evaluation evaluation = Judge(task, first_card).evaluate({.source = task.baseline.text, .rivals = true});
  ASSERT_EQ(warnings_of(evaluation), "");
  EXPECT_EQ(evaluation.workloads.at(0).rivals.at(0).name, "CUB");
}

}  // namespace
}  // namespace warpsmith::judge_test
