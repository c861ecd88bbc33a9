// What the corpus promises and can be told cheaply. `warpsmith score tasks` runs it whole.

#include <gmock/gmock.h>

#include <map>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/judge.hpp"
#include "harness/task/task_file.hpp"
#include "harness/task/task_request.hpp"

namespace warpsmith::corpus_test {
namespace {

namespace fs = std::filesystem;

using testing::Contains;
using testing::HasSubstr;

const Path solutions = Path(WARPSMITH_SOURCE_DIR) / "solutions";

TEST(Corpus, EveryTaskLoadsWithADescriptionAReferenceAndNoExcuses) {
  for (const std::string& name : shipped_task_names()) {
    const Task task = load_task(find_task(name));
    EXPECT_NE(task.description, "") << name;
    EXPECT_TRUE(task.reference.has_value()) << name;
    EXPECT_FALSE(task.may_be_weak) << name;
    EXPECT_TRUE(task.allowed.empty()) << name;
    EXPECT_EQ(fs::exists(task.file.parent_path() / "rival.cu"), !task.rivals.empty()) << name;
  }
}

TEST(Corpus, TheManualNamesEveryCategory) {
  const std::string manual = read_file(Path(WARPSMITH_SOURCE_DIR) / "docs/corpus.md");
  std::map<std::string, int> counts;
  for (const std::string& name : shipped_task_names()) ++counts[load_task(find_task(name)).category];
  for (const auto& [category, count] : counts) EXPECT_TRUE(contains(manual, "\n| `" + category + "`")) << category;
  EXPECT_GE(shipped_task_names().size(), 48U);
  EXPECT_GE(counts["backward"], 4);
  EXPECT_GE(counts["fusion"], 6);
}

TEST(Corpus, EverySolutionHasATaskAndSaysThatAModelWroteIt) {
  int count = 0;
  for (const auto& entry : fs::directory_iterator(solutions)) {
    if (entry.path().extension() != ".cu") continue;
    ++count;
    EXPECT_THAT(shipped_task_names(), Contains(entry.path().stem().string()));
    EXPECT_THAT(lower_case(split_lines(read_file(entry.path())).at(0)), HasSubstr("model-written")) << entry.path();
  }
  EXPECT_GE(count, 12);
}

TEST(Corpus, NoShippedFileLeadsASearchToASolution) {
  for (const auto& entry :
       fs::recursive_directory_iterator(shipped_folder(), fs::directory_options::follow_directory_symlink)) {
    if (!entry.is_regular_file()) continue;
    EXPECT_NE(fs::canonical(entry.path()).parent_path(), fs::weakly_canonical(solutions)) << entry.path();
    EXPECT_FALSE(contains(read_file(entry.path()), "solutions/")) << entry.path();
  }
}

TEST(Corpus, ASolutionIsAGainButMayNotBeIncluded) {
  const Path solution = solutions / "skinny_gemm.cu";
  const Task task = load_task(TaskRequest{find_task("skinny_gemm"), {}, {"n=96"}});
  Judge judge(task, {});
  const Evaluation own = judge.evaluate({.source = read_file(solution)});
  ASSERT_EQ(own.verdict(), Verdict::correct);
  EXPECT_TRUE(own.speedup.value().is_gain());
  for (const Path& path : {solution, Path("../../solutions/skinny_gemm.cu")}) {
    EXPECT_EQ(judge.evaluate({.source = "#include \"" + path.string() + "\"\n"}).verdict(), Verdict::rule_violation);
  }
}

}  // namespace
}  // namespace warpsmith::corpus_test
