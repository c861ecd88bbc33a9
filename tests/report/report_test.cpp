#include "src/report/report.hpp"

#include <gmock/gmock.h>

#include "harness/base/error.hpp"

namespace warpsmith::report_test {
namespace {

using testing::HasSubstr;
using testing::Not;

Evaluation timed(const Timing& time, const Timing& baseline) {
  const double ratio = time_us(baseline) / time_us(time);
  return {.cases = 41,
          .checks = {"bounds", "fuzz"},
          .workloads = {{.axes = {{"n", 64}}, .declared_axes = {{"n", 4096}}, .time = time, .baseline_time = baseline}},
          .speedup = Speedup{ratio, ratio - 0.1, ratio + 0.1}};
}

class Report : public testing::Test {
 public:
  /// A baseline, a rejected candidate and a faster one, with `words` wherever a user or a model has a say.
  void store(const std::string& words, const Timing& before = Modelled{100}, const Timing& after = Modelled{50}) {
    run = knowledge.start_run({.command = words, .task_name = words, .task_definition = words, .model = words});
    knowledge.save_candidate(run, {.source = "old line\n", .evaluation = timed(before, before)});
    knowledge.save_candidate(run, {1, 0, Origin::coder, CandidateState::judged, words, words, words, words,
                                   Evaluation{.finding = Finding{Verdict::race, words, 1}}});
    knowledge.save_candidate(run, {2, 1, Origin::repair, CandidateState::judged, words, words, "new line\n" + words,
                                   words, timed(after, before)});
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

  TemporaryFolder folder;
  KnowledgeBase knowledge{folder.path() / "knowledge.sqlite"};
  RunId run = "none";
};

TEST_F(Report, ShowsTheResultWithItsBasisAndEvidence) {
  store("plain words");
  end(2, "modelled");
  const std::string html = page();
  for (const char* part : {"About 1.90× faster", "modelled; not run on a GPU", "\"cut\">-old line", "\"add\">+new line",
                           "bounds, fuzz", "scaled down from n=4096", "rejected: race, line 1", "won 1 of 1 try",
                           "<td>1234</td><td>unknown</td><td>unknown</td>"}) {
    EXPECT_THAT(html, HasSubstr(part));
  }
  for (const char* part : {"measured", "http:", "https:", "{{"}) EXPECT_THAT(html, Not(HasSubstr(part)));
}

TEST_F(Report, GivesAMeasuredGainItsInterval) {
  store("words", Measured{{99, 100, 101}}, Measured{{49, 50, 51}});
  end(2, "measured");
  EXPECT_THAT(page(), HasSubstr("measured; 95% interval 1.80× to 2.00×"));
}

TEST_F(Report, TextStaysText) {
  store("</pre><script>\"{{seed}}\" & caf\xE9</script>");
  end(2, "modelled");
  const std::string html = page();
  EXPECT_THAT(html, HasSubstr("&lt;script&gt;&quot;{{seed}}&quot; &amp; caf\uFFFD&lt;"));
  EXPECT_THAT(html, Not(HasSubstr("<script")));
  EXPECT_THAT(html, Not(HasSubstr("\xE9")));
}

TEST_F(Report, DrawsRunsThatAreUnendedEmptyOrFruitless) {
  EXPECT_THROW((void)page(), InputError);
  run = knowledge.start_run({.task_name = "empty"});
  EXPECT_THAT(page(), HasSubstr("None was made."));
  store("words");
  EXPECT_THAT(page(), HasSubstr("About 2.00× faster"));
  EXPECT_THAT(page(), HasSubstr("has not ended"));
  end(0, "modelled");
  EXPECT_THAT(page(), HasSubstr("Nothing faster found"));
}

}  // namespace
}  // namespace warpsmith::report_test
