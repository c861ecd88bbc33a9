#include <csignal>

#include "harness/base/hash.hpp"
#include "tests/cluster/fixture.hpp"

namespace warpsmith::cluster::jobs_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::SizeIs;

const std::string small_messages = "max_payload: 32768\njetstream { store_dir: store }";

std::string long_comment(std::size_t size) {
  std::string text = "// caf\xE9";  // Not UTF-8.
  while (text.size() < size) text += " " + std::to_string(text.size());
  return text + "\n";
}

TEST_F(Cluster, JobsGoToTheirKindOfDeviceAndAreSharedAmongItsWorkers) {
  start_server();
  for (const char* kind : {"NVIDIA A10", "NVIDIA A100-SXM4-80GB", "NVIDIA A100-SXM4-80GB"}) add_worker(kind, 2);
  await_workers(3);
  EXPECT_THAT(failure_of<InputError>([&] { static_cast<void>(client().kind_named("", true)); }),
              HasSubstr("--device gpu:nvidia-a10"));
  const auto small = evaluator(client().kind_named("a10", false).value());
  const auto large = evaluator(client().kind_named("A100", false).value());
  EXPECT_EQ(large->slots(), 4);

  std::vector<std::future<Evaluation>> pending;
  pending.reserve(12);
  for (int i = 0; i < 12; ++i) pending.push_back(begin(i < 3 ? *small : *large, fmt::format("0.2 job {}", i)));
  std::set<int> processes;
  for (int i = 0; i < 12; ++i) {
    const Evaluation evaluation = pending[i].get();
    EXPECT_EQ(evaluation.printed, fmt::format("0.2 job {}", i));
    EXPECT_EQ(evaluation.device.name, i < 3 ? "NVIDIA A10" : "NVIDIA A100-SXM4-80GB");
    processes.insert(events("end", evaluation.printed).at(0).process);
  }
  EXPECT_THAT(processes, SizeIs(3));
}

TEST_F(Cluster, WhatPassesTheMessageLimitGoesByTheObjectStoreAndIsThenRemoved) {
  start_server(small_messages);
  add_worker(emulator_kind);
  const std::string kernel = scale_kernel + long_comment(200'000);
  write_file(task_.folder() / "kernel.cu", kernel);
  const auto stored = [&] { return client().connection().read({"OBJ_warpsmith"}, "$O.warpsmith.>", 0).has_value(); };
  {
    const auto remote = evaluator();
    const std::string source = "0\n" + long_comment(100'000);
    const Evaluation evaluation = begin(*remote, source).get();
    EXPECT_TRUE(evaluation.printed == source);
    EXPECT_EQ(evaluation.code_hash, content_hash({kernel}));
    EXPECT_TRUE(stored());

    // A new worker needs the task, which has meanwhile grown too old for the store.
    client().connection().purge({"OBJ_warpsmith"}, "$O.warpsmith.C.>");
    kill(events("end").at(0).process, SIGTERM);
    await_workers(0);
    add_worker(emulator_kind);
    EXPECT_EQ(begin(*remote, "0").get().code_hash, content_hash({kernel}));
  }
  EXPECT_FALSE(stored());
}

TEST_F(Cluster, TheJobOfAWorkerThatDiesOrLeavesGoesToAnother) {
  start_server();
  for (int i = 0; i < 3; ++i) add_worker(emulator_kind);
  const auto remote = evaluator();
  auto killed = begin(*remote, "1 killed");
  kill(await_start("1 killed"), SIGKILL);
  auto left = begin(*remote, "1 left");
  kill(await_start("1 left"), SIGTERM);
  EXPECT_EQ(killed.get().printed, "1 killed");
  EXPECT_EQ(left.get().printed, "1 left");
  EXPECT_THAT(events("stop", "1 left"), SizeIs(1));
  EXPECT_THAT(events("end"), SizeIs(2));
}

TEST_F(Cluster, AJobThatKillsWorkersIsSetAsideAndTheRestGoOn) {
  start_server();
  for (int i = 0; i < 4; ++i) add_worker(emulator_kind);
  const auto remote = evaluator();
  for (int asked = 0; asked < 2; ++asked) {
    const Evaluation evaluation = begin(*remote, "die").get();
    EXPECT_EQ(evaluation.verdict(), Verdict::unsupported);
    EXPECT_THAT(evaluation.finding.value().message, HasSubstr("set aside, since 3 workers died"));
  }
  EXPECT_EQ(begin(*remote, "0").get().verdict(), Verdict::correct);
  EXPECT_THAT(events("start", "die"), SizeIs(3));
}

TEST_F(Cluster, NothingIsLostWithTheServerNorWithItsDisk) {
  start_server(small_messages);
  for (int i = 0; i < 2; ++i) add_worker(emulator_kind);
  write_file(task_.folder() / "kernel.cu", scale_kernel + long_comment(50'000));
  const auto remote = evaluator();
  for (const bool loses_disk : {false, true}) {
    const auto source = [&](int i) { return fmt::format("0.3 job {} {}", loses_disk, i); };
    const std::size_t started = events("start").size();
    std::vector<std::future<Evaluation>> pending;
    pending.reserve(4);
    for (int i = 0; i < 4; ++i) pending.push_back(begin(*remote, source(i) + "\n" + long_comment(20'000 * i)));
    ASSERT_TRUE(eventually([&] { return events("start").size() > started; }));
    kill_server();
    if (loses_disk) std::filesystem::remove_all(folder() / "store");
    std::this_thread::sleep_for(lease_time());
    start_server(small_messages);
    for (int i = 0; i < 4; ++i) EXPECT_TRUE(pending[i].get().printed.starts_with(source(i)));
  }
}

TEST_F(Cluster, AServerThatNeverReturnsEndsTheWaitForRunningAndQueuedJobs) {
  start_server();
  add_worker(emulator_kind);
  await_workers(1);
  client_ = std::make_shared<Client>(ClientOptions{url(), lease_time()});
  const auto remote = evaluator();
  auto running = begin(*remote, "600");
  await_start("600");
  auto queued = begin(*remote, "0");
  kill_server();
  for (auto* job : {&running, &queued}) {
    EXPECT_THAT(failure_of([&] { job->get(); }), AllOf(HasSubstr("does not answer"), HasSubstr("--nats-wait")));
  }
}

TEST_F(Cluster, AJobThatNobodyWaitsForIsStoppedOrNeverStarted) {
  start_server();
  add_worker(emulator_kind);
  const auto remote = evaluator();
  const std::stop_source stop;
  const auto ask = [&](const std::string& source) { return remote->evaluate({source}, stop.get_token()); };
  auto running = std::async(std::launch::async, ask, "600 running");
  await_start("600 running");
  auto queued = std::async(std::launch::async, ask, "600 queued");
  EXPECT_EQ(queued.wait_for(beat_time()), std::future_status::timeout);
  stop.request_stop();
  EXPECT_FALSE(running.get() || queued.get());
  EXPECT_EQ(begin(*remote, "0").get().printed, "0");
  EXPECT_THAT(events("start", "600 queued"), SizeIs(0));
}

TEST_F(Cluster, ABrokenMachineCostsNothingWhileAnotherWorks) {
  start_server();
  add_worker(emulator_kind, 1, {}, true);
  await_workers(1);
  const auto remote = evaluator();
  EXPECT_THAT(failure_of([&] { begin(*remote, "0").get(); }), AllOf(HasSubstr("no worker"), HasSubstr("disk is full")));
  add_worker(emulator_kind);
  await_workers(2);
  for (int i = 0; events("start", "0 later").size() == events("end").size() && i < 1000; ++i) {
    EXPECT_EQ(begin(*remote, "0 later").get().printed, "0 later");
  }
  EXPECT_GT(events("start", "0 later").size(), events("end").size());
}

TEST_F(Cluster, AWorkerOfAnotherVersionIsRefusedAndAMissingOneIsNamed) {
  start_server();
  patience_ = Seconds(0.3);
  add_worker(emulator_kind, 1, {"WARPSMITH_TEST_VERSION=0.0.1"});
  ASSERT_TRUE(eventually([&] { return !client().roster().strangers().empty(); }));
  EXPECT_THAT(failure_of([&] { begin(*evaluator(), "0").get(); }),
              AllOf(HasSubstr("is warpsmith 0.0.1"), HasSubstr("this is " + own_version())));
  EXPECT_THAT(failure_of([&] { begin(*evaluator("NVIDIA L4"), "0").get(); }),
              HasSubstr("gave up waiting for a worker for NVIDIA L4"));
  EXPECT_THAT(events("start"), SizeIs(0));
}

const Attempt first{"1", "one", "host:1"};
const Attempt second{"2", "two", "host:2"};

Clock::time_point after_leases(double count) {
  return Clock::time_point(std::chrono::duration_cast<Clock::duration>(count * lease_time()));
}

TEST(JobState, OnlyTheFirstResultCountsAndAHolderThatWasOnlySilentIsNotDead) {
  JobState state;
  EXPECT_EQ(state.hear(first, News::holding, "", after_leases(0)), order::go_on);
  EXPECT_EQ(state.hear(second, News::holding, "", after_leases(0.5)), order::leave_it);
  EXPECT_EQ(state.hear(second, News::holding, "", after_leases(1)), order::go_on);
  EXPECT_THAT(state.deaths, SizeIs(1));
  EXPECT_EQ(state.hear(first, News::result, "first's", after_leases(1.1)), order::go_on);
  EXPECT_EQ(state.hear(second, News::result, "second's", after_leases(1.2)), order::drop_it);
  EXPECT_EQ(state.result, "first's");
  EXPECT_THAT(state.deaths, SizeIs(0));
}

TEST(JobState, NeitherAnOutageNorAWorkerThatLeavesIsADeath) {
  JobState state;
  static_cast<void>(state.hear(first, News::holding, "", after_leases(0)));
  state.excuse_silence(after_leases(9));
  state.check_holder(after_leases(10));
  static_cast<void>(state.hear(first, News::released, "", after_leases(10)));
  EXPECT_EQ(state.hear(second, News::holding, "", after_leases(10)), order::go_on);
  EXPECT_THAT(state.deaths, SizeIs(0));
  state.check_holder(after_leases(13));
  EXPECT_THAT(state.deaths, SizeIs(1));
}

}  // namespace
}  // namespace warpsmith::cluster::jobs_test
