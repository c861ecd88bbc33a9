#include "knowledge_base/playbook.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"
#include "knowledge_base/operator_kind.hpp"
#include "knowledge_base/steering.hpp"

namespace warpsmith::playbook_test {
namespace {

using testing::HasSubstr;

TEST(Playbook, EachTechniqueIsWholeAndOwnsItsNames) {
  const Playbook playbook;
  ASSERT_GT(playbook.techniques().size(), 40U);
  for (const Technique& technique : playbook.techniques()) {
    SCOPED_TRACE(technique.name);
    for (const std::string& text : {technique.symptom, technique.method, technique.backfires, technique.example}) {
      EXPECT_NE(text, "");
    }
    EXPECT_EQ(playbook.name_for(technique.name), technique.name);
    for (const std::string& alias : technique.aliases) EXPECT_EQ(playbook.name_for(alias), technique.name) << alias;
    EXPECT_TRUE(can_run(technique.example, fmt::format("sm_{}", std::max(75, technique.min_compute_capability))));
  }
}

TEST(Playbook, EachExampleCompiles) {
  std::string source = "#include <cooperative_groups.h>\n#include <cuda.h>\n#include <cuda_bf16.h>\n#include <mma.h>\n";
  const Playbook playbook;
  for (int number = 0; const Technique& technique : playbook.techniques()) {
    source += fmt::format("namespace n{} {{\n#line 1 \"{}\"\n{}}}\n", ++number, technique.name, technique.example);
  }
  const TemporaryFolder folder;
  write_file(folder.path() / "examples.cu", source);
  // Relocatable code keeps the functions that nothing calls, so that their inline PTX is assembled too.
  const ProcessResult result =
      run_process({.arguments = {toolkit().nvcc, "-ccbin", host_compiler(), "-std=c++17", "-arch=sm_90a", "-rdc=true",
                                 "-cubin", "-Xptxas", "-O0", "examples.cu"},
                   .folder = folder.path()},
                  {.time_limit = Seconds(600)});
  EXPECT_EQ(result.status, 0) << result.errors;
}

TEST(Playbook, NamesWhatAPlannerMeans) {
  const Playbook playbook;
  EXPECT_EQ(playbook.name_for("Warp per row, with float4 loads"), "vector loads + warp per row");
  EXPECT_EQ(playbook.name_for("drop the shared tiling"), "drop the shared tiling");
  EXPECT_EQ(playbook.name_for(" a new idea "), "a new idea");
}

TEST(Playbook, TellsTheKindOfOperator) {
  const Playbook playbook;
  const auto kinds = [&](const Task& task, std::string_view code = "") {
    return operator_kinds(playbook, task, code, nullptr);
  };
  EXPECT_THAT(kinds({.name = "mine", .call = "launchRmsNorm(x, gemm)"}), testing::ElementsAre("normalization"));
  EXPECT_EQ(kinds({.name = "softmax", .category = "Attention"}).front(), "attention");
  EXPECT_THAT(kinds({.name = "f"}, "y[i] = x[i - 1] + x[i] + x[i + 1] + x[i + n];"), testing::ElementsAre("stencil"));
}

TEST(Playbook, TakesAUsersTechniquesAndNamesTheirFaults) {
  const Path file = config_folder() / "playbook/techniques/ours.toml";
  const std::string table = "[[techniques]]\nsymptom = 's'\nmethod = 'our way'\nbackfires = 'b'\nname = ";
  const std::string text = "format = 1\n" + table + "'Vector Loads'\n" + table + "'house trick'\n";
  const std::size_t shipped = Playbook().techniques().size();

  write_file(file, "\xEF\xBB\xBF" + replace_all(text, "\n", "\r\n"));
  write_file(file.parent_path() / "._ours.toml", "\5\26 what macOS leaves");
  const Playbook playbook;
  EXPECT_EQ(playbook.techniques().size(), shipped + 1);
  EXPECT_EQ(playbook.mentioned_in("vector loads").at(0)->method, "our way");
  EXPECT_EQ(playbook.name_for("VECTOR LOADS"), "vector loads");

  write_file(file, text + "hotspots = ['bank_conflict']\n");
  EXPECT_THAT([] { (void)Playbook(); }, testing::ThrowsMessage<InputError>(testing::AllOf(
                                            HasSubstr("ours.toml:12"), HasSubstr("did you mean `bank_conflicts`"))));
  std::filesystem::remove(file);
}

}  // namespace
}  // namespace warpsmith::playbook_test
