#include "src/score/kept_source.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/score/boards.hpp"

namespace warpsmith::score::kept_source_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TaskScore with_source(const std::string& source, const char* beside_saved = nullptr) {
  TaskScore task = copying_task("a");
  task.source = source;
  if (beside_saved != nullptr) task.beside_saved = Fault{beside_saved};
  return task;
}

TEST(KeptSource, IsWhatTheCallReachesHoweverItIsCommentedAndSaved) {
  const TemporaryFolder folder;
  write_file(folder.path() / "twice.h", "// Caf\xE9.\r\n#define TWICE(x) \\\r\n    (2 * (x))\r\n");
  Task task{.baseline = {folder.path() / "k.cu",
                         "\xEF\xBB\xBF#include \"twice.h\"\n\nint f(int a) {  /* Why. */\n  return TWICE(a);\n}\n"
                         "int main() { return f(1); }\n"},
            .call = "f(n)"};
  EXPECT_EQ(source_to_keep(task), "#define TWICE(x) (2 * (x))\nint f(int a) {\nreturn TWICE(a);\n}\n");
  task.reference = SourceFile();
  EXPECT_EQ(source_to_keep(task), "");
}

TEST(KeptSource, FailsTheGateUnlessChangedCodeGaveTheSameResults) {
  const TaskScore saved = with_source("one\ntwo\n");
  EXPECT_THAT(kinds_of(gated(saved, saved)), IsEmpty());
  EXPECT_THAT(kinds_of(gated(saved, with_source("three\n", "correct"), {.is_strict = true})), IsEmpty());
  EXPECT_THAT(kinds_of(gated(saved, with_source("three\n", "wrong_result"))), ElementsAre("error results_changed"));
  EXPECT_THAT(kinds_of(gated(saved, with_source("three\n", broken_task))), ElementsAre("error not_compared"));
  EXPECT_THAT(kinds_of(gated(saved, with_source("three\n"))), ElementsAre("error not_compared"));
  EXPECT_THAT(kinds_of(gated(with_source(""), saved)), ElementsAre("warning changed"));
  EXPECT_THAT(kinds_of(gated(saved, with_source(""))), IsEmpty());
}

TEST(KeptSource, OutlastsAMergeOfShards) {
  const TemporaryFolder folder;
  write_file(folder.path() / "1.json", json_text(score_to_json({emulated, {with_source("new\n", "wrong_result")}})));
  const TaskScore merged = read_scores({folder.path() / "1.json"}).tasks.at(0);
  EXPECT_THAT(kinds_of(gated(with_source("old\n"), merged)), ElementsAre("error results_changed"));
}

}  // namespace
}  // namespace warpsmith::score::kept_source_test
