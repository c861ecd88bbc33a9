#include <gmock/gmock.h>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/measure/waste.hpp"
#include "src/score/conditions.hpp"
#include "src/score/printers.hpp"
#include "tests/score/boards.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::score::gate_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

const TaskScore plain = copying_task("a");

Cause cause_of(const TaskScore& now) { return gated(plain, now).remarks.at(0).cause.value(); }

TEST(Gate, FailsOnlyBeyondTheThreshold) {
  EXPECT_THAT(kinds_of(gated(plain, plain, {.threshold = 0})), IsEmpty());
  EXPECT_THAT(kinds_of(gated(plain, copying_task("a", 100.01), {.threshold = 0})), ElementsAre("error slower"));
  EXPECT_THAT(kinds_of(gated(plain, copying_task("a", 104.9))), IsEmpty());
  EXPECT_THAT(kinds_of(gated(plain, copying_task("a", 105.1))), ElementsAre("error slower"));
  EXPECT_THAT(kinds_of(gated(plain, copying_task("a", 80))), ElementsAre("warning faster"));
  EXPECT_THAT(kinds_of(gated(plain, copying_task("a", 80), {.is_strict = true})), ElementsAre("error faster"));
  EXPECT_EQ(parse_threshold("2.5 %"), 0.025);
  EXPECT_EQ(parse_threshold("0"), 0);
  for (const char* doubtful : {"0.05", "5", "-5%", "%", "nan%"})
    EXPECT_THROW((void)parse_threshold(doubtful), InputError);
}

TEST(Gate, HeedsTheIntervalOfMeasuredTimes) {
  const auto measured = [](double time_us, double margin, const char* timer = "cupti") {
    TaskScore task = copying_task("a", time_us);
    task.workloads[0].margin = margin;
    task.workloads[0].timer = timer;
    return task;
  };
  EXPECT_THAT(kinds_of(gated(measured(100, 0.01), measured(110, 0.01))), ElementsAre("error slower"));
  EXPECT_THAT(kinds_of(gated(measured(100, 0.01), measured(110, 0.06))), ElementsAre("warning maybe_slower"));
  EXPECT_THAT(kinds_of(gated(measured(100, 0.06), measured(110, 0.01))), ElementsAre("warning maybe_slower"));
  EXPECT_THAT(kinds_of(gated(measured(100, 0.06), measured(90, 0.06))), IsEmpty());
  EXPECT_THAT(kinds_of(gated(measured(100, 0.01), measured(100, 0.01, "events"))), ElementsAre("error not_compared"));
}

TEST(Gate, TellsANewFindingFromOneThatWasSaved) {
  EXPECT_THAT(kinds_of(gated(plain, racing_task("a"))), ElementsAre("error race"));
  EXPECT_THAT(kinds_of(gated(racing_task("a"), racing_task("a", 19, "tile[t]=x[i];"))), ElementsAre("warning race"));
  EXPECT_THAT(kinds_of(gated(racing_task("a"), racing_task("a", 7, "tile[0] = 1;"))), ElementsAre("error race"));
  EXPECT_THAT(kinds_of(gated(racing_task("a"), plain)), ElementsAre("warning mended"));
  EXPECT_THAT(kinds_of(gated(racing_task("b"), racing_task("a"))), ElementsAre("error race"));

  TaskScore allowed = plain;
  allowed.accepted = {racing_task("a").fault.value()};
  EXPECT_THAT(kinds_of(gated(plain, allowed)), ElementsAre("error race"));
  EXPECT_THAT(kinds_of(gated(allowed, allowed)), IsEmpty());
  TaskScore weak = plain;
  weak.is_weak = true;
  EXPECT_THAT(kinds_of(gated(plain, weak)), ElementsAre("error weak_task"));
  EXPECT_THAT(kinds_of(gated(weak, weak)), ElementsAre("warning weak_task"));
}

TEST(Gate, SaysWhereTheSavedFileIsOutOfDate) {
  Scoreboard board{emulated, {plain}, GateSettings{{"saved.json"}}};
  review(board, {emulated, {copying_task("b")}}, {"b"});
  EXPECT_THAT(kinds_of(board), ElementsAre("warning added", "warning removed"));

  TaskScore resized = copying_task("a", 200);
  resized.workloads[0].axes = resized.workloads[0].declared_axes = {{"n", 16000}};
  EXPECT_THAT(kinds_of(gated(plain, resized)), ElementsAre("warning changed", "warning changed"));

  Scoreboard saved{emulated, {plain}};
  follow_moves(saved, {{"a", "deep/a"}});
  EXPECT_NE(saved.find("deep/a"), nullptr);
}

TEST(Gate, ComparesAtTheSavedSizeAndNotAtASmallerOne) {
  TaskScore scaled = copying_task("a", 70);
  scaled.workloads[0].axes = {{"n", 4000}};
  EXPECT_THAT(kinds_of(gated(plain, scaled)), ElementsAre("error not_compared"));
  scaled.workloads.push_back(copying_task("a", 140).workloads[0]);
  scaled.workloads[1].weight = 0;
  EXPECT_THAT(kinds_of(gated(plain, scaled)), ElementsAre("error slower"));
  EXPECT_EQ(saved_and_read({emulated, {scaled}}).tasks[0].workloads.size(), 1);
}

TEST(Cause, FindsTheLineThoughLinesWereShiftedAndReworded) {
  TaskScore now = copying_task("a", 150);
  WorkloadScore& workload = now.workloads[0];
  for (const char* counter : {"global_load_sectors", "dram_load_sectors"})
    add_to(workload.kernels[0].counters, counter, 900);
  add_to(workload.kernels[0].counters, "barriers", 8);
  workload.kernels[0].name = "renamed";
  // The first loads more than the new one does, but no more than it did.
  workload.lines = {
      {{"kernel.cu", 13, "const auto value = __ldg(input + at);"}, "renamed", 0.4, {{"global_load_sectors", 1000}}},
      {{"kernel.cu", 14, "float v = x[j];"}, "renamed", 0.2, {{"global_load_sectors", 900}}}};
  const Cause cause = cause_of(now);
  EXPECT_EQ(cause.kernel, "renamed");
  EXPECT_EQ(cause.counter->name, "global_load_sectors");
  EXPECT_EQ(cause.counter->before, 1000);
  EXPECT_EQ(cause.line.number, 14);
}

TEST(Cause, MayLieInTheLaunchInAnotherKernelOrBetweenKernels) {
  TaskScore narrow = copying_task("a", 150);
  add_to(narrow.workloads[0].kernels[0].launch, "threads", -224);
  EXPECT_EQ(cause_of(narrow).counter->name, "threads");
  EXPECT_EQ(cause_of(narrow).line.number, 4);

  TaskScore longer = plain;
  longer.workloads[0].time_us = 130;
  EXPECT_EQ(cause_of(longer).counter->name, "transfers_us");
  longer.workloads[0].kernels.insert(longer.workloads[0].kernels.begin(), {"clear", 30, {{"launches", 1}}});
  EXPECT_EQ(cause_of(longer).kernel, "clear");
}

TEST(SavedFile, HoldsNoPathOrLineNumber) {
  const std::string text = saved_text({emulated, {plain, racing_task("b")}});
  EXPECT_THAT(text, HasSubstr("\n            {\"code\": \"y[i] = v;\", \"global_store_sectors\": 1000}\n"));
  EXPECT_THAT(text, Not(HasSubstr("kernel.cu")));
  EXPECT_EQ(saved_text({emulated, {plain, racing_task("b", 99)}}), text);
  EXPECT_EQ(saved_text(saved_and_read({emulated, {plain, racing_task("b")}})), text);
}

TEST(SavedFile, IsReadAsPeopleSaveItOrRefusedWithTheCause) {
  const TemporaryFolder folder;
  const std::string file = folder.path() / "saved.json";
  const std::string text = saved_text({emulated, {plain}});
  const auto read = [&](const std::string& variant) {
    write_file(file, variant);
    return saved_text(read_scores({file}));
  };
  EXPECT_EQ(read("\xef\xbb\xbf" + replace_all(text, "\n", "\r\n")), text);
  EXPECT_THAT(read(edited(text, "y[i] = v;", "caf\xE9();")), HasSubstr("café();"));
  for (const auto& [variant, cause] : {std::pair{edited(text, "\"format\": 1", "\"format\": 2"), "has format 2"},
                                       {edited(text, "  \"seed\"", "<<<<<<< HEAD\n\"seed\""), "merge conflict"},
                                       {edited(text, "100.0", "0"), "not above zero"},
                                       {edited(text, "\"correct\"", "\"race\""), "do not agree"},
                                       {text.substr(0, 200), "parse error at line"},
                                       {"[]", "cannot read"}}) {
    const std::string& broken = variant;
    EXPECT_THAT([&] { read(broken); }, ThrowsMessage<InputError>(HasSubstr(cause)));
  }
  write_file(file, text);
  EXPECT_THAT([&] { (void)read_scores({file, file}); }, ThrowsMessage<InputError>(HasSubstr("given twice")));
}

TEST(Conditions, MustAgreeInAllButTheSeed) {
  for (const auto& [member, named] : {std::pair{&Conditions::device, "its device is other"},
                                      {&Conditions::device_figures, "description of the device"},
                                      {&Conditions::compiler, "its compiler is other 13.0.88"},
                                      {&Conditions::toolchain, "its compiler is nvrtc other"}}) {
    Conditions other = emulated;
    other.*member = "other";
    EXPECT_THAT([&] { require_comparable(emulated, other, "f"); }, ThrowsMessage<InputError>(HasSubstr(named)));
  }
  Conditions other = emulated;
  other.seed = 5;
  require_comparable(emulated, other, "f");
  other.time_model = 2;
  EXPECT_THAT([&] { require_comparable(emulated, other, "f"); }, ThrowsMessage<InputError>(HasSubstr("time model")));
  other.device_kind = "gpu";
  EXPECT_THAT([&] { require_comparable(emulated, other, "f"); },
              ThrowsMessage<InputError>(HasSubstr("basis is measured")));
}

TEST(Printers, KeepAUsersTextAsText) {
  TaskScore hostile = racing_task("<b>&\"|@me", 7, "if (a < b) { ``` }");
  hostile.fault->message = "</failure>]]>\x1b\xff [link](http://x)";
  Scoreboard board{emulated, {plain, hostile}};
  review(board);
  EXPECT_THAT(html_text(board),
              testing::AllOf(HasSubstr("&lt;b&gt;&amp;"), Not(HasSubstr("<b>")), Not(HasSubstr("\xff"))));
  EXPECT_THAT(markdown_text(board),
              testing::AllOf(HasSubstr("| \\<b\\>\\&\"\\|@&#8288;me |"), HasSubstr("````text\n")));
  EXPECT_THAT(junit_text(board), testing::AllOf(HasSubstr("tests=\"2\" failures=\"1\" errors=\"0\""),
                                                HasSubstr("&#60;/failure&#62;]]&#62;\uFFFD")));
  EXPECT_THAT(sarif_text(board), testing::AllOf(HasSubstr("\"uri\": \""), HasSubstr("%3Cb%3E%26%22%7C%40me/kernel.cu"),
                                                Not(HasSubstr("]("))));
}

TEST(Printers, ShowAKnownFindingAsSkippedAndAnEmptyShardAsPassed) {
  EXPECT_THAT(junit_text(gated(racing_task("a"), racing_task("a"))),
              HasSubstr("failures=\"0\" errors=\"0\" skipped=\"1\""));
  for (const auto print : {terminal_text, markdown_text, html_text})
    EXPECT_THAT(print({emulated}), HasSubstr("0 of 0 correct"));
}

}  // namespace
}  // namespace warpsmith::score::gate_test
