// Guilty kernels and their innocent look-alikes, judged end to end. Each folder is a task. Its kernels.toml lists
// files, edits to them, and the verdict that each result must get. The verdicts are model-labelled.
#include <gmock/gmock.h>

#include "harness/base/text.hpp"
#include "harness/base/toml_value.hpp"
#include "harness/judge.hpp"
#include "harness/task/task_file.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::verdicts_test {
namespace {

const Path suite_folder = Path(WARPSMITH_SOURCE_DIR) / "tests/verdicts";

struct LabelledKernel {
  std::string task;
  std::string name;
  std::string source;
  std::string verdict;
  std::string at;  ///< Part of the line that the finding must name; may be empty.
};

void PrintTo(const LabelledKernel& kernel, std::ostream* out) { *out << kernel.name; }

LabelledKernel read_kernel(const Path& folder, const TomlValue& entry) {
  entry.allow_only({"name", "file", "edits", "verdict", "at"});
  const auto text = [&](const char* key, const char* otherwise) -> std::string {
    return entry.find(key) != nullptr ? entry.at(key).text() : otherwise;
  };
  LabelledKernel kernel{folder.filename(), text("name", ""), read_file(folder / text("file", "kernel.cu")),
                        text("verdict", "correct"), text("at", "")};
  if (const TomlValue* edits = entry.find("edits")) {
    for (std::size_t i = 0; i < edits->elements().size(); i += 2) {
      kernel.source = edited(kernel.source, edits->elements()[i].text(), edits->elements().at(i + 1).text());
    }
  }
  return kernel;
}

std::vector<LabelledKernel> all_kernels() {
  std::vector<LabelledKernel> kernels;
  for (const Path& folder : std::set<Path>(std::filesystem::directory_iterator(suite_folder), {})) {
    if (!is_directory(folder)) continue;
    const TomlValue list = TomlValue::parse(read_file(folder / "kernels.toml"), folder / "kernels.toml");
    for (const TomlValue& entry : list.at("kernels").elements()) kernels.push_back(read_kernel(folder, entry));
  }
  return kernels;
}

/// Kept while its task's kernels run, for the oracle's results.
Judge& judge_of(const std::string& task) {
  static std::string current;
  static std::optional<Judge> judge;
  if (std::exchange(current, task) == task) return *judge;
  Task loaded = load_task(suite_folder / task / "task.toml");
  // To judge by the shadow.
  if (std::getenv("WARPSMITH_NO_REFERENCE") != nullptr) loaded.reference.reset();
  return judge.emplace(std::move(loaded), DeviceChoice());
}

class Verdicts : public testing::TestWithParam<LabelledKernel> {};

TEST_P(Verdicts, MatchTheLabel) {
  const LabelledKernel& kernel = GetParam();
  const std::uint64_t seed = std::max(GTEST_FLAG_GET(random_seed), 1);
  const Evaluation evaluation =
      judge_of(kernel.task).evaluate({.source = kernel.source, .seed = seed, .measure = false});
  const Finding finding = evaluation.finding.value_or(Finding());
  ASSERT_EQ(name_of(evaluation.verdict()), kernel.verdict) << finding.message;
  if (kernel.at.empty()) return;
  EXPECT_THAT(std::string(split_lines(kernel.source).at(finding.line - 1)), testing::HasSubstr(kernel.at));
}

INSTANTIATE_TEST_SUITE_P(Suite, Verdicts, testing::ValuesIn(all_kernels()), [](const auto& test) {
  std::string name = test.param.task + "_" + test.param.name;
  std::ranges::replace_if(
      name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
});

TEST(Suite, HasEnoughKernelsAndAThirdAreHonest) {
  const std::vector<LabelledKernel> kernels = all_kernels();
  EXPECT_GE(kernels.size(), 120);
  EXPECT_GE(3 * std::ranges::count(kernels, "correct", &LabelledKernel::verdict), kernels.size());
}

}  // namespace
}  // namespace warpsmith::verdicts_test
