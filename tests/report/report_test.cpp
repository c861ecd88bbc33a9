#include "src/report/report.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <cstdlib>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_marks.hpp"
#include "src/report/chart.hpp"

namespace warpsmith::report_test {
namespace {

using report::Scale;
using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Evaluation timed(const Timing& time, const Timing& baseline, const std::string& words = "words") {
  const double ratio = time_us(baseline) / time_us(time);
  const WorkloadProfile workload{
      .axes = {{"n", 64}},
      .declared_axes = {{"n", 4096}},
      .time = time,
      .baseline_time = baseline,
      .speed_of_light_us = 40,
      .bytes = 1e8,
      .flops = 1e8,
      .bound = "memory",
      .counters = {{"global_load_sectors", 8e6 / ratio / ratio}},
      .kernels = {{.name = words, .occupancy = 0.25 * ratio, .limits_us = {{"DRAM", time_us(time)}}}},
      .hotspots = {{.line = 1, .message = words, .remedy = words, .gain = 1.25}},
      .roofline = {.unit = "fp32", .peak_tflops = 50, .memory = "DRAM", .peak_gb_per_s = 2500},
      .line_costs = {{1, 0.8}, {2, 0.2}}};
  return {.cases = 41,
          .checks = {"bounds", "fuzz"},
          .warnings = {words},
          .workloads = {workload},
          .speedup = Speedup{ratio, ratio - 0.1, ratio + 0.1}};
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  return (text.size() - replace_all(text, part, "").size()) / part.size();
}

class Report : public testing::Test {
 public:
  /// A baseline, a rejected candidate and a faster one, with `words` wherever a user or a model has a say.
  void store(const std::string& words, const Timing& before = Modelled{100}, const Timing& after = Modelled{50}) {
    run = knowledge.start_run({.command = words,
                               .task_name = words,
                               .task_definition = words,
                               .contract = "n: any multiple of 64",
                               .source_file = "src/my.cu",
                               .model = words});
    knowledge.save_candidate(run, {.source = "old line\n", .evaluation = timed(before, before, words)});
    knowledge.save_candidate(run, {1, 0, Origin::coder, CandidateState::judged, words, words, words, words,
                                   Evaluation{.finding = Finding{Verdict::race, words, 1}}});
    knowledge.save_candidate(run, {2, 1, Origin::repair, CandidateState::judged, words, words, "new line\n" + words,
                                   words, timed(after, before, words)});
    knowledge.add_trial({.technique = words, .symptom = words, .run = run, .candidate = 2, .won = true, .gain = 2});
    knowledge.add_model_call(run, {.role = "coder", .outcome = "done", .input_tokens = 1234});
  }

  void end(int best, const std::string& basis) {
    knowledge.end_run(run, RunStatus::finished, {.best = best, .speedup = {1.9, 1.8, 2}, .basis = basis});
  }

  [[nodiscard]] std::string page() const {
    write_report(knowledge, run, folder.path() / "report.html");
    return read_file(folder.path() / "report.html");
  }

  /// Less the style sheet.
  [[nodiscard]] std::string body() const {
    const std::string html = page();
    return html.substr(html.find("<body>"));
  }

  TemporaryFolder folder;
  KnowledgeBase knowledge{folder.path() / "knowledge.sqlite"};
  RunId run = "none";
};

TEST_F(Report, ShowsTheResultWithItsBasisAndEvidence) {
  store("plain words");
  end(2, "modelled");
  const std::string html = body();
  for (const char* part : {"About 1.90× faster", "modelled; not run on a GPU", "\"cut\">-old line", "\"add\">+new line",
                           "bounds, fuzz", "scaled down from n=4096", "rejected: race, line 1", "won 1 of 1 try",
                           "<td>1234</td><td>unknown</td><td>unknown</td>", "80% of the speed of light (modelled)",
                           "DRAM ~100 µs → ~50.0 µs; occupancy 25% → 50%; global load sectors: 4.0× fewer"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  for (const char* part : {"measured", "http:", "https:", "{{"}) EXPECT_THAT(html, Not(HasSubstr(part)));
}

TEST_F(Report, ShadesLinesAndPlacesBothFilesOnTheRoofline) {
  store("plain words");
  end(2, "modelled");
  const std::string html = body();
  EXPECT_THAT(html, HasSubstr(R"(style="--h: 1.00"><b>80%</b><i>1</i>new line)"));
  EXPECT_THAT(html, HasSubstr(R"(style="--h: 0.25"><b>20%</b><i>2</i>plain words)"));
  // One FLOP a byte on a scale of 0.1 to 100; 1 and 2 TFLOP/s on the same.
  EXPECT_THAT(html, HasSubstr(R"("large before modelled" cx="33.33%" cy="66.67%")"));
  EXPECT_THAT(html, HasSubstr(R"("large after modelled" cx="33.33%" cy="56.63%")"));
  EXPECT_EQ(occurrences(html, R"(<line class="ancestry")"), 1);
}

TEST_F(Report, GivesAMeasuredGainItsIntervalAndItsSamples) {
  store("words", Measured{{99, 100, 101}}, Measured{{49, 50, 51}});
  end(2, "measured");
  const std::string html = body();
  EXPECT_THAT(html, HasSubstr("measured; 95% interval 1.80× to 2.00×"));
  EXPECT_EQ(occurrences(html, R"(<circle class="sample )"), 6);
  EXPECT_THAT(html, Not(HasSubstr("modelled\" cx")));
}

TEST_F(Report, TextStaysText) {
  store("</pre><script>\"{{seed}}\" & caf\xE9</script>");
  end(2, "modelled");
  const std::string html = page();
  EXPECT_THAT(html, HasSubstr("&lt;script&gt;&quot;{{seed}}&quot; &amp; caf\uFFFD&lt;"));
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, Not(HasSubstr("\xE9")));
}

TEST_F(Report, MarkdownIsShortAndItsTextStaysText) {
  store("<b>[a](http://b) | @team #1 caf\xE9\n```");
  end(2, "modelled");
  const std::string text = markdown_report(knowledge, run);
  EXPECT_THAT(text, HasSubstr("About 1.90× faster (modelled; not run on a GPU)\n"));
  EXPECT_THAT(text, HasSubstr("| \\~100 µs | \\~50.0 µs | 2.00× | 80% | modelled |\n"));
  EXPECT_THAT(text, HasSubstr("1. \\<b\\>\\[a\\](http:&#8288;//b) \\| @&#8288;team \\#&#8288;1 caf\uFFFD \\`\\`\\`\n"));
  EXPECT_THAT(text, HasSubstr("````diff\n--- my.cu\n+++ my.cu\n@@"));
  EXPECT_THAT(text, HasSubstr("````sh\n<b>"));
  EXPECT_LT(split_lines(text).size(), 50);
}

TEST_F(Report, TellsAReviewerWhoWroteTheResultAndWhatItMayAssume) {
  store("tiling");
  end(2, "modelled");
  const std::string text = markdown_report(knowledge, run);
  EXPECT_THAT(text, HasSubstr("**Changes**, written by the model tiling\n"));
  EXPECT_THAT(text, HasSubstr("```text\nn: any multiple of 64\n```"));
  EXPECT_EQ(occurrences(body(), "<li><b>tiling</b>"), 1) << "a rejected file and its repair are one step";
}

TEST_F(Report, ShowsHeadersAsFilesWithTheirOwnLines) {
  const std::string source = "one\ntwo\n" + HeaderMark{HeaderMark::Kind::begin, "inc/k.cuh"}.text() + "\nslow\n" +
                             HeaderMark{HeaderMark::Kind::end, "inc/k.cuh"}.text() + "\nlaunch 1\n";
  const std::string faster = replace_all(replace_all(source, "slow", "fast"), "launch 1", "launch 2");
  run = knowledge.start_run({.task_name = "gemm", .source_file = "src/my.cu"});
  knowledge.save_candidate(run, {.source = source, .evaluation = timed(Modelled{100}, Modelled{100})});
  knowledge.save_candidate(
      run, {1, 0, Origin::tuner, CandidateState::judged, "", "", faster, "", timed(Modelled{50}, Modelled{100})});
  knowledge.save_candidate(run, {2, 0, Origin::tuner, CandidateState::judged, "", "", source, "",
                                 Evaluation{.finding = Finding{Verdict::race, "", 4}, .lines = LineMap(source)}});
  end(1, "modelled");
  const std::string text = markdown_report(knowledge, run);
  EXPECT_THAT(text, HasSubstr("+++ my.cu\n@@ -1,4 +1,4 @@\n one\n two\n #include \"inc/k.cuh\"\n-launch 1\n+launch 2\n"
                              "--- inc/k.cuh\n+++ inc/k.cuh\n@@ -1,1 +1,1 @@\n-slow\n+fast\n"));
  EXPECT_THAT(text, HasSubstr("Other files that include inc/k.cuh were not checked"));
  EXPECT_THAT(text, Not(HasSubstr("written by")));
  const std::string html = body();
  EXPECT_THAT(html, HasSubstr(R"("file">inc/k.cuh</span><span class="hunk">@@ -1,1 +1,1 @@)"));
  EXPECT_THAT(html, HasSubstr("rejected: race, line 1 of inc/k.cuh"));
}

TEST_F(Report, HasTheHeadThatAllPagesShare) {
  store("words");
  EXPECT_THAT(page(), testing::StartsWith("<!DOCTYPE html>"));
  EXPECT_THAT(page(), HasSubstr("default-src 'none'"));
  EXPECT_THAT(page(), HasSubstr("color-scheme: light dark"));
}

TEST_F(Report, DrawsRunsThatAreUnendedEmptyOrFruitless) {
  EXPECT_THROW((void)page(), InputError);
  run = knowledge.start_run({.task_name = "empty"});
  EXPECT_THAT(page(), HasSubstr("None was made."));
  EXPECT_THAT(markdown_report(knowledge, run), HasSubstr("Nothing faster yet"));
  store("words");
  EXPECT_THAT(page(), HasSubstr("About 2.00× faster"));
  EXPECT_THAT(page(), HasSubstr("has not ended"));
  end(0, "modelled");
  EXPECT_THAT(page(), HasSubstr("Nothing faster found"));
}

TEST_F(Report, ListsEveryCandidateOfALongRunButNotEveryDiff) {
  store("words");
  for (int number = 3; number <= 300; ++number) {
    std::string source;
    for (int line = 0; line < 200; ++line) source += fmt::format("line {} of {}\n", line, number);
    knowledge.save_candidate(run, {.number = number, .parent = 0, .origin = Origin::coder, .source = source});
  }
  end(300, "modelled");
  const std::string html = body();
  EXPECT_EQ(occurrences(html, "<details id=\"c"), 300);
  EXPECT_THAT(html, HasSubstr("#251 to #300"));
  EXPECT_EQ(occurrences(html, "+line 7 of 300<"), 2) << "the winner's diff, and its entry's";
  EXPECT_EQ(occurrences(html, "+line 7 of 299<"), 0);
}

/// The page in a frame as wide as a phone, with everything open.
TEST_F(Report, FitsANarrowScreenInARealBrowser) {
  // NOLINTNEXTLINE(bugprone-command-processor)
  const auto shell = [](const std::string& command) { return std::system(command.c_str()) == 0; };
  if (!shell("command -v chromium >/dev/null")) GTEST_SKIP() << "chromium is not installed";
  store("<img src=x>" + std::string(200, 'w'), Measured{{99, 100, 101}}, Measured{{49, 50, 51}});
  end(2, "measured");
  (void)page();
  write_file(folder.path() / "frame.html", R"html(<iframe src="report.html" width="340" onload="
    const page = this.contentDocument;
    for (const details of page.querySelectorAll('details')) details.open = true;
    const overflow = page.documentElement.scrollWidth - page.documentElement.clientWidth;
    document.title = `overflow ${overflow}, images ${page.images.length}, charts ${page.querySelectorAll('svg').length}`
  "></iframe>)html");
  std::filesystem::current_path(folder.path());
  const bool ran = shell(
      "timeout 120 chromium --headless --no-sandbox --user-data-dir=profile --allow-file-access-from-files "
      "--host-resolver-rules='MAP * ~NOTFOUND' --no-proxy-server --dump-dom frame.html >dom.html 2>log");
  std::filesystem::current_path(folder.path().parent_path());
  ASSERT_TRUE(ran) << read_file(folder.path() / "log");
  EXPECT_THAT(read_file(folder.path() / "dom.html"), HasSubstr("<title>overflow 0, images 0, charts 3</title>"));
}

TEST(Scales, EndAtRoundNumbersWhateverTheyAreGiven) {
  EXPECT_THAT(Scale::linear("", 0, 3, 1).ticks(), ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(Scale::linear("", 0, 4999, 1).ticks(), ElementsAre(0, 1000, 2000, 3000, 4000, 5000));
  EXPECT_THAT(Scale::logarithmic("", 0.2, 30).ticks(), ElementsAre(DoubleEq(0.1), 1, 10, 100));
  for (const Scale& odd : {Scale::linear("", 5, 5), Scale::logarithmic("", 0, 1), Scale::linear("", 0, HUGE_VAL)}) {
    EXPECT_LT(odd.low(), odd.high());
    EXPECT_EQ(odd.percent(std::nan("")), 0);
    EXPECT_DOUBLE_EQ(odd.percent(HUGE_VAL), 100);
  }
}

}  // namespace
}  // namespace warpsmith::report_test
