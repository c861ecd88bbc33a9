#include "gpu_check/rules.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "gpu_check/probes.hpp"
#include "gpu_check/schedule.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"

namespace warpsmith::gpu_check::rules_test {
namespace {

using enum Status;

Outcome outputs_outcome(const char* task_name, const Axes& axes, const std::vector<double>& emulated,
                        const std::vector<double>& on_card) {
  const Task task = load_task(find_task(task_name));
  const auto outputs = [&](const std::vector<double>& values) {
    std::vector<Bytes> tensors{{}, Bytes(4 * values.size())};
    encode(task.tensors[1].dtype, values, tensors[1].data());
    return tensors;
  };
  return judge_outputs({{"tensors", compare_outputs(task, axes, outputs(emulated), outputs(on_card), 1)}});
}

TEST(Outputs, FloatsMayDifferByRoundingOnly) {
  const auto against = [](double last) {
    return outputs_outcome("softmax", {{"rows", 2}, {"cols", 2}}, {1, 2, 3, last}, {1, 2, 3, 4});
  };
  EXPECT_EQ(against(4).detail, "the same bits");
  EXPECT_EQ(against(4.000002).detail, "the same but for rounding");
  EXPECT_EQ(against(4.5).detail, "1 elements differ: y[1, 1] is 4.5 emulated and 4 on the card");
  EXPECT_EQ(against(4.001).status, failed);
  EXPECT_EQ(against(std::nan("")).status, failed);
}

TEST(Outputs, IntegersMustBeEqual) {
  const std::vector<double> counts(256, 1e9);
  std::vector<double> other = counts;
  EXPECT_EQ(outputs_outcome("histogram", {{"n", 1}}, other, counts).status, ok);
  ++other[255];
  EXPECT_EQ(outputs_outcome("histogram", {{"n", 1}}, other, counts).status, failed);
}

TEST(Counters, TrafficMustMatchAndAMissingCounterIsNoMatch) {
  Json ours{{"shared_bank_conflicts", 100}};
  for (const char* name : {"load_requests", "load_sectors", "store_requests", "store_sectors"}) {
    ours[std::string("global_") + name] = 100;
  }
  const auto with = [&](const Json& change, const char* subject = "softmax") {
    Json card = ours;
    card.merge_patch(change);
    return judge_counters({{"emulator", ours}, {"card", card}}, subject).status;
  };
  EXPECT_EQ(with({{"global_load_sectors", 104}}), ok);
  EXPECT_EQ(with({{"global_load_sectors", 110}}), failed);
  EXPECT_EQ(with({{"global_store_requests", 0}}), failed);
  EXPECT_EQ(with({{"global_store_sectors", nullptr}}), failed);
  EXPECT_EQ(with({{"shared_bank_conflicts", 300}}), ok);
  EXPECT_EQ(with({{"shared_bank_conflicts", 300}}, "shared_bank_conflicts"), failed);
}

TEST(Model, MustBeWithinAFactorOfTwo) {
  const auto against = [](double measured) {
    return judge_model({{"modelled_us", 100}, {"measured_us", measured}, {"shape", "n=1"}}).status;
  };
  EXPECT_EQ(against(55), ok);
  EXPECT_EQ(against(190), ok);
  EXPECT_EQ(against(45), failed);
  EXPECT_EQ(against(210), failed);
  EXPECT_EQ(against(0), failed);
}

TEST(Self, MostTimingsMustBeTies) {
  const auto status = [](const Json& a, const Json& b, const Json& c) {
    return judge_self({{"runs", {a, b, c}}}).status;
  };
  const Json tie{{"ratio", 1.001}, {"low", 0.999}, {"high", 1.003}};
  const Json gain{{"ratio", 1.004}, {"low", 1.002}, {"high", 1.006}};
  const Json vague{{"ratio", 1.2}, {"low", 0.5}, {"high", 2.9}};
  const Json endless{{"ratio", 1}, {"low", 0}, {"high", nullptr}};
  EXPECT_EQ(status(tie, gain, tie), ok);
  EXPECT_EQ(status(tie, gain, gain), failed);
  EXPECT_EQ(status(tie, vague, endless), failed);
}

TEST(Pace, LeavesOutTheFirstEvaluationAndAllowsForALongKernel) {
  const auto status = [](double seconds, double kernel_us) {
    const Json first{{"seconds", 30}, {"measured_us", kernel_us}};
    const Json later{{"seconds", seconds}, {"measured_us", kernel_us}};
    return judge_pace({{"runs", {first, later, later}}}).status;
  };
  EXPECT_EQ(status(1.9, 50), ok);
  EXPECT_EQ(status(2.1, 1000), failed);
  EXPECT_EQ(status(2.1, 2000), ok);
}

TEST(Ncu, EachLaunchOverTwentyMicrosecondsMustBeWithinThreePercent) {
  const auto launch = [](double us) { return Json{{"symbol", "k"}, {"measured_us", us}, {"timer", "cupti"}}; };
  const Json kernels{{"launches", {launch(100), launch(5)}}};
  const auto status = [&](const std::vector<double>& times) {
    return judge_ncu(kernels, {{"k", times}}, {{"k", {80, 5}}}).status;
  };
  EXPECT_EQ(status({140, 9, 102, 9, 101, 9}), ok);
  EXPECT_EQ(status({104, 5, 104, 5}), failed);
  EXPECT_EQ(status({96, 5, 96, 5}), failed);
  EXPECT_EQ(status({100, 25, 100, 25}), failed);
  EXPECT_THROW(status({100, 5, 100}), std::runtime_error);
  EXPECT_EQ(judge_ncu({{"launches", Json::array({launch(5)})}}, {{"k", {5}}}, {{"k", {5}}}).status, skipped);
}

TEST(Ncu, ColumnsAreFoundByNameAndErrorsAreNotTimes) {
  const std::string header = "==PROF== Connected\n\"Metric Value\",\"Kernel Name\",\"Metric Name\",\"Metric Unit\"\n";
  const auto row = [](const std::string& value, const std::string& unit) {
    return '"' + value + R"(","k<1, 2>","gpu__time_duration.sum",")" + unit + "\"\n";
  };
  EXPECT_EQ(read_ncu(header + row("1,234,000", "ns") + row("2000", "nsecond")), (LaunchTimes{{"k<1, 2>", {1234, 2}}}));
  const auto status = [](const std::string& output) {
    return attempt([&] { return Outcome{ok_if(!read_ncu(output).empty())}; }).status;
  };
  EXPECT_EQ(status(header + row("n/a", "ns")), failed);
  EXPECT_EQ(status(header + row("12.5", "us")), failed);
  EXPECT_EQ(status(header + row("1", "ns") + "==ERROR== The application returned an error code (1).\n"), failed);
  EXPECT_EQ(status("==WARNING== No kernels were profiled.\n"), failed);
  EXPECT_EQ(status("==ERROR== Failed to initialize the profiler: LibraryNotLoaded.\n"), skipped);
}

TEST(Sanitizer, OnlyACleanSummaryIsClean) {
  const auto status = [](const std::string& lines) {
    return attempt([&] { return Outcome{ok, read_sanitizer(lines).value_or("clean")}; });
  };
  EXPECT_EQ(status("========= ERROR SUMMARY: 0 errors\n").detail, "clean");
  EXPECT_EQ(status("========= Warning: Race reported between Write access at k()\n"
                   "========= RACECHECK SUMMARY: 1 hazard displayed (0 errors, 1 warning)\n")
                .detail,
            "Warning: Race reported between Write access at k()");
  EXPECT_EQ(status("========= Error: Device not supported.\n========= ERROR SUMMARY: 1 error\n").status, skipped);
  EXPECT_EQ(status("========= ERROR SUMMARY: 10 errors\n").status, failed);
  EXPECT_EQ(status("========= COMPUTE-SANITIZER\n").status, failed);
}

TEST(Sanitizer, BothSidesMustFindWhatTheTwinWasWrittenToHave) {
  const auto status = [](Subject::Kind kind, const char* verdict, bool complains) {
    std::map<std::string, std::string> faults;
    if (complains) faults["racecheck"] = "Race reported";
    const Json verified{{"verdict", verdict}};
    return judge_sanitizer({.kind = kind, .tool = "racecheck"}, verified, faults).status;
  };
  using enum Subject::Kind;
  EXPECT_EQ(status(innocent, "correct", false), ok);
  EXPECT_EQ(status(innocent, "correct", true), failed);
  EXPECT_EQ(status(innocent, "race", false), failed);
  EXPECT_EQ(status(guilty, "race", true), ok);
  EXPECT_EQ(status(guilty, "race", false), failed);
  EXPECT_EQ(status(guilty, "unsupported", true), failed);
  EXPECT_EQ(status(guilty, "correct", true), failed);
  EXPECT_EQ(status(guilty, "correct", false), failed);
}

TEST(Optimize, MustMeasureTrySomethingAndWriteAFile) {
  const auto with = [](const Json& change) {
    Json printed{{"basis", "measured"}, {"output", find_task("softmax").string()},
                 {"speedup", 1},        {"candidates", 0},
                 {"tunings", 2},        {"stopped_by", "max_time"}};
    printed.merge_patch(change);
    return judge_optimize(printed).status;
  };
  EXPECT_EQ(with({{"speedup", 1.2}}), ok);
  EXPECT_EQ(with({{"speedup", 0.9}}), failed);
  EXPECT_EQ(with({{"basis", "modelled"}}), failed);
  EXPECT_EQ(with({{"output", "/no/such.cu"}}), failed);
  EXPECT_EQ(with({{"finding", {{"message", "y[0] is 1"}}}}), failed);
  EXPECT_EQ(with({{"tunings", 0}}), skipped);
}

Trial running(const std::string& subject, const Command& command) {
  return {subject, {"check"}, [=](const Allowance& allowance) {
            return std::vector<Outcome>{{ok_if(allowance.run(command).status == 0)}};
          }};
}

class Schedule : public testing::Test {
 protected:
  std::string statuses(const std::vector<Phase>& phases, Seconds budget, const std::stop_token& stop = {}) {
    Report report(file_, budget);
    expect_all(phases, report);
    run_phases(phases, deadline_after(budget), stop, report);
    std::vector<std::string> found;
    for (const Json saved = Json::parse(read_file(file_)); const Json& row : saved.at("checks")) {
      found.push_back(row.at("status"));
    }
    return join(found, " ");
  }

  TemporaryFolder folder_;
  Path file_ = folder_.path() / "report.json";
  Trial passes_ = running("passes", {{"true"}});
  Trial hangs_ = running("hangs", {{"sleep", "600"}});
};

TEST_F(Schedule, GoesOnPastAHangAndAnError) {
  const Phase hasty{.least = {}, .ample = Seconds(0.1), .trials = {hangs_}};
  const Phase usual{.trials = {running("throws", {{"/no/such/program"}}), passes_}};
  EXPECT_EQ(statuses({hasty, usual}, Seconds(600)), "failed failed ok");
}

TEST_F(Schedule, WhatDoesNotFitIsSkipped) {
  EXPECT_EQ(statuses({{.least = Seconds(0.01), .trials = {hangs_, passes_}}}, Seconds(0.2)), "skipped skipped");
}

TEST_F(Schedule, APhaseThatRunsOutGivesWayAndGetsTheTimeLeftAtTheEnd) {
  const Trial waits = running("waits", {{"sh", "-c", "test -e later || sleep 600"}, {}, folder_.path()});
  const Trial later = running("later", {{"touch", folder_.path() / "later"}});
  const Phase crowded{.least = Seconds(0.01), .trials = {waits, passes_}};
  EXPECT_EQ(statuses({crowded, {.weight = 2999, .trials = {later}}}, Seconds(600)), "ok ok ok");
}

TEST_F(Schedule, SavesAfterEachTrialAndSkipsTheRestWhenStopped) {
  const std::stop_source stop;
  const Trial looks{"looks", {"check"}, [&](const Allowance&) {
                      stop.request_stop();
                      const Json saved = Json::parse(read_file(file_));
                      return std::vector<Outcome>{{ok_if(saved.at("ok") == 1 && saved.at("finished") == false)}};
                    }};
  EXPECT_EQ(statuses({{.trials = {passes_, looks, hangs_}}}, Seconds(600), stop.get_token()), "ok ok skipped");
}

}  // namespace
}  // namespace warpsmith::gpu_check::rules_test
