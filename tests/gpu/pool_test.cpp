#include <future>

#include "harness/base/error.hpp"
#include "harness/gpu/card.hpp"
#include "harness/worker/worker_pool.hpp"
#include "tests/gpu/judging.hpp"
#include "tests/support/sanitizers.hpp"

namespace warpsmith::pool_test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

class Pool : public FakeGpu {
 protected:
  static WorkerPool pool_for(const ScratchTask& task, const DeviceChoice& device, PoolOptions options = {}) {
    options.program = TEST_WORKER;
    return {{task.file()}, load_task(task.file()), device, options};
  }

  static std::string with_kernel_named(const std::string& name) { return edited(scale_kernel, "scale_kernel", name); }

  const ScratchTask scratch_{quick_definition};
};

TEST_F(Pool, AFaultOrAHangCostsOneWorkerAndNoLaterVerdict) {
  // Both pass in the emulator, and go wrong only on the card.
  inject("FAULTING_KERNEL", "cursed");
  inject("HANGING_KERNEL", "stuck");
  WorkerPool pool = pool_for(scratch_, {.gpu = 0, .max_kernel_seconds = 0.05});
  const auto judged = [&](const std::string& source) { return outcome(pool.evaluate({source}, {}).value()); };
  EXPECT_THAT(judged(with_kernel_named("cursed")), StartsWith("memory_error: `cursed` read or wrote"));
  EXPECT_EQ(judged(scale_kernel), "correct");
  EXPECT_THAT(judged(with_kernel_named("stuck")), StartsWith("timeout: `stuck` had not finished"));
  EXPECT_EQ(judged(scale_kernel), "correct");
}

TEST_F(Pool, DeniedCountersAreSaidOnceForAllWorkers) {
  inject("CUPTI", "denied");
  inject("FAULTING_KERNEL", "cursed");
  WorkerPool pool = pool_for(scratch_, first_card);
  const Evaluation first = pool.evaluate({scale_kernel}, {}).value();
  EXPECT_THAT(first.warnings, ElementsAre(HasSubstr("NVreg_RestrictProfilingToAdminUsers=0")));
  EXPECT_EQ(pool.evaluate({with_kernel_named("cursed")}, {})->verdict(), Verdict::memory_error);
  const Evaluation in_new_worker = pool.evaluate({scale_kernel}, {}).value();
  EXPECT_EQ(warnings_of(in_new_worker), "");
  EXPECT_TRUE(in_new_worker.workloads.at(0).card_counters.empty());
  EXPECT_EQ(value_named(in_new_worker.workloads[0].counters, "global_load_requests"), 2048 / 32);
}

TEST_F(Pool, TheMemoryLimitReachesTheWorkers) {
  EXPECT_THAT(trouble_with([&] {
                std::ignore = pool_for(scratch_, {.gpu = 0, .max_memory_bytes = 1000}).evaluate({scale_kernel}, {});
              }),
              HasSubstr("--max-memory allows"));
}

TEST_F(Pool, EveryCardOfTheFirstModelGetsAWorkerAndAWaitForOneIsNoTimeout) {
  inject("CARDS", "3");
  inject("ODD_CARD", "1");
  EXPECT_EQ(choose_device("gpu:2").text(), "gpu:2");
  const DeviceChoice all = choose_device("auto");
  ASSERT_THAT(all.more_gpus, ElementsAre(2));
  // With the ceilings in the cache, a worker starts and refuses this file in a small part of the limit.
  const Seconds limit(is_sanitized ? 30 : 2.5);
  const Job job{"#include \"../outside.h\"\n"};
  for (const int card : {0, 2}) std::ignore = Judge(load_task(scratch_.file()), {.gpu = card}).evaluate(job);
  WorkerPool pool = pool_for(scratch_, all, {.time_limit = limit});
  ASSERT_EQ(pool.slots(), 2);

  // Outlives the lock, so that a failed test frees the card before it waits for the job.
  std::future<std::optional<Evaluation>> waiting;
  // The first job goes to the first card, which is taken, so the second can end only on the other.
  gpu::CardLock neighbour(gpu::lock_file(gpu::Card(0).uuid()));
  ASSERT_TRUE(neighbour.acquire(Seconds(60)));
  const int members = neighbour.members();
  waiting = std::async(std::launch::async, [&] { return pool.evaluate(job, {}); });
  const auto has_ended_within = [&](Seconds time) { return waiting.wait_for(time) == std::future_status::ready; };
  while (neighbour.members() <= members && !has_ended_within(Seconds(0.01))) {
  }
  const Clock::time_point past_limit = deadline_after(1.1 * limit);
  EXPECT_EQ(pool.evaluate(job, {})->verdict(), Verdict::rule_violation);
  EXPECT_FALSE(has_ended_within(past_limit - Clock::now()));
  neighbour.release();
  EXPECT_EQ(waiting.get()->verdict(), Verdict::rule_violation);
}

TEST_F(Pool, ARivalThatTakesTheWorkerDownLeavesTheVerdict) {
  const RivalTask task(moody_rival);
  for (const auto& [name, value, reason] : {std::tuple{"FAULTING_KERNEL", "rival", "Library read or wrote"},
                                            {"RIVAL", "exits", "crashed: exit status 9"}}) {
    inject(name, value);
    WorkerPool pool = pool_for(task, first_card);
    const Evaluation evaluation = pool.evaluate({.source = scale_kernel, .rivals = true}, {}).value();
    EXPECT_TRUE(evaluation.speedup) << outcome(evaluation);
    EXPECT_THAT(warnings_of(evaluation), AllOf(HasSubstr("not timed"), HasSubstr(reason)));
    EXPECT_EQ(outcome(pool.evaluate({.source = scale_kernel, .measure = false}, {}).value()), "correct");
  }
}

}  // namespace
}  // namespace warpsmith::pool_test
