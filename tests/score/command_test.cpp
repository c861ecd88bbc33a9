#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::score::command_test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

const std::string mirror_definition = R"toml(format = 1
category = "layout"
reference = "reference.cu"
call = "mirror(x, y, tiles)"
[axes]
tiles = { min = 1, max = 200 }
[tensors]
x = { shape = ["tiles", 64] }
y = { shape = ["tiles", 64], role = "out" }
[[workloads]]
tiles = 200
)toml";

// One block does it all, so that the time is the kernel's and not the launch's at a size that is quick to emulate.
const std::string mirror_kernel = R"(constexpr int BLOCKS = 1;
__global__ void mirror_kernel(const float* x, float* y, int tiles) {
  __shared__ float tile[64];
#pragma unroll 1
  for (int step = blockIdx.x; step < tiles; step += BLOCKS) {
    const int at = step % tiles * 64 + threadIdx.x;
    tile[threadIdx.x] = x[at];
    __syncthreads();  // Filled.
    y[at] = 2 * tile[63 - threadIdx.x];
    __syncthreads();
  }
}
void mirror(const float* x, float* y, int tiles) { mirror_kernel<<<BLOCKS, 64>>>(x, y, tiles); }
)";

class ScoreCommand : public testing::Test {
 protected:
  void add(const std::string& name, const std::string& kernel = mirror_kernel) const {
    write_file(file("kernels/" + name + "/task.toml"), mirror_definition);
    write_file(file("kernels/" + name + "/kernel.cu"), kernel);
    write_file(file("kernels/" + name + "/reference.cu"), replace_all(mirror_kernel, "float", "double"));
  }

  [[nodiscard]] Path file(const std::string& name) const { return program_.folder() / name; }

  Json score(std::vector<std::string> arguments, int status = 0) const {  // NOLINT(modernize-use-nodiscard)
    arguments.insert(arguments.begin(), {"score", "kernels"});
    return program_.json(std::move(arguments), status);
  }

  [[nodiscard]] std::string refusal(std::vector<std::string> arguments) const {
    return score(std::move(arguments), 2).at("error").at("message");
  }

  /// The one remark of a gate that fails, after `from` has become `to` in a kernel that was saved.
  [[nodiscard]] Json remark_after(const std::string& from, const std::string& to) const {
    add("mirror");
    score({"--save", "scores.json"});
    add("mirror", edited(mirror_kernel, from, to));
    const Json result = score({"--against", "scores.json", "--result", "result.json"}, 1);
    EXPECT_EQ(result.at("remarks").size(), 1);
    const Json& remark = result.at("remarks").at(0);
    EXPECT_EQ(remark.at("level"), "error");
    EXPECT_EQ(remark.at("task"), "mirror");
    EXPECT_EQ(remark.at("file"), "kernels/mirror/kernel.cu");
    return remark;
  }

  ProgramRunner program_;
};

TEST_F(ScoreCommand, APlantedRaceFailsTheGateByName) {
  const Json remark = remark_after("__syncthreads();  // Filled.", "");
  EXPECT_EQ(remark.at("kind"), "race");
  EXPECT_THAT(remark.at("line").get<int>(), testing::AnyOf(7, 9));
  EXPECT_EQ(program_.json({"replay", remark.at("replay")}, 1).at("verdict"), "race");
}

TEST_F(ScoreCommand, APlantedWrongResultFailsTheGateByName) {
  const Json remark = remark_after("2 * tile", "2.001f * tile");
  EXPECT_EQ(remark.at("kind"), "wrong_result");

  const std::string saved = read_file(file("scores.json"));
  const ProcessResult result =
      program_.run({"score", "kernels", "--against", "scores.json", "--save", "scores.json", "--junit", "out/j",
                    "--sarif", "out/s", "--markdown", "out/m", "--html", "out/h"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.output, AllOf(HasSubstr("error: mirror: wrong_result"), HasSubstr("The gate failed on mirror.")));
  EXPECT_EQ(read_file(file("scores.json")), saved);
  for (const char* report : {"out/j", "out/s", "out/m", "out/h"})
    EXPECT_THAT(read_file(file(report)), AllOf(HasSubstr("mirror"), HasSubstr("and should be"))) << report;
}

TEST_F(ScoreCommand, WithNoReferenceTheSavedCodeIsTheTruth) {
  write_file(file("kernels/mirror/task.toml"), edited(mirror_definition, "reference = \"reference.cu\"", ""));
  write_file(file("kernels/mirror/kernel.cu"),
             "#include \"factor.h\"\n" + edited(mirror_kernel, "2 * tile", "FACTOR * tile"));
  write_file(file("kernels/mirror/factor.h"), "#define FACTOR 2\n");
  score({"--save", "scores.json"});
  write_file(file("kernels/mirror/factor.h"), "#define FACTOR 2.001f\n");
  const Json remarks = score({"--against", "scores.json", "--save", "accepted.json"}, 1).at("remarks");
  ASSERT_EQ(remarks.size(), 1);
  EXPECT_EQ(remarks[0].at("kind"), "results_changed");
  EXPECT_EQ(score({"--against", "scores.json"}, 1).at("from_cache"), 1);
  score({"--against", "accepted.json", "--strict"});
}

TEST_F(ScoreCommand, APlantedSlowdownOfAFifthFailsTheGateByKernelLineAndCounter) {
  // The tiles that it does again come from the cache, so 70% more of them take 20% more time.
  const Json remark = remark_after("step < tiles;", "step < tiles * 17 / 10;");
  EXPECT_EQ(remark.at("kind"), "slower");
  expect_released_fields("score remark", remark);
  EXPECT_EQ(remark.at("kernel"), "mirror_kernel");
  EXPECT_EQ(remark.at("line"), 7);
  EXPECT_EQ(remark.at("counter"), "global_load_requests");
  EXPECT_EQ(remark.at("before"), 400);
  EXPECT_EQ(remark.at("after"), 680);
  const Json allowed = score({"--against", "scores.json", "--threshold", "25%"});
  expect_released_fields("score", allowed);
  EXPECT_NEAR(allowed.at("tasks").at(0).at("over_saved").get<double>(), 1.2, 0.04);
}

TEST_F(ScoreCommand, SavesTheSameBytesWhateverTheCoresAndComments) {
  add("mirror");
  score({"--save", "scores.json", "--jobs", "1"});
  add("mirror", "// A line above moves the rest.\r\n" + replace_all(mirror_kernel, "\n", "\r\n"));
  const std::vector<std::string> gate{"--against",  "scores.json", "--strict", "--threshold", "0%", "--save",
                                      "again.json", "--jobs",      "3"};
  EXPECT_EQ(score(gate).at("from_cache"), 0);
  EXPECT_EQ(read_file(file("again.json")), read_file(file("scores.json")));
  EXPECT_EQ(score(gate).at("from_cache"), 1);

  EXPECT_THAT(refusal({"--against", "scores.json", "--device", "emulator:a100"}),
              HasSubstr("not comparable: its device"));
  EXPECT_THAT(refusal({"--against", "scores.json", "--nvcc"}), HasSubstr("not comparable: its compiler"));
  program_.use_fake_gpu();
  EXPECT_THAT(refusal({"--against", "scores.json"}), HasSubstr("not comparable: its basis is modelled"));
}

TEST_F(ScoreCommand, PutsShardsTogetherAndKeepsABrokenTaskInTheCount) {
  add("mirror");
  write_file(file("kernels/broken/task.toml"), "format = \n");
  for (const std::string shard : {"1", "2"})
    (void)program_.run({"score", "kernels", "--shard", shard + "/2", "--result", shard + ".json"});
  const Json merged = score({"--merge", "1.json", "--merge", "2.json"}, 1);
  EXPECT_EQ(merged.at("tasks"), score({}, 1).at("tasks"));
  EXPECT_EQ(merged.at("tasks").at(0).at("finding").at("kind"), "broken_task");
  EXPECT_EQ(merged.at("tasks").at(1).at("verdict"), "correct");
  EXPECT_EQ(merged.at("fast_p").at("0"), 0.5);
  EXPECT_EQ(score({"--only", "layout"}).at("count"), 1);
}

TEST_F(ScoreCommand, ScoresWhatASearchFindsAsItScoresASolution) {
  add("mirror");
  const Json searched = score({"--optimize", "--max-tunings", "3", "-o", "tuned", "--jobs", "1"}).at("tasks").at(0);
  EXPECT_GT(searched.at("speedup"), 1.5);
  EXPECT_EQ(searched.at("basis"), "modelled");
  EXPECT_EQ(read_file(file("kernels/mirror/kernel.cu")), mirror_kernel);
  const Json solved = score({"--solutions", "tuned"}).at("tasks").at(0);
  EXPECT_EQ(solved.at("speedup"), searched.at("speedup"));
  EXPECT_GT(solved.at("sol_score"), 0.5);
}

TEST_F(ScoreCommand, MeasuresOnAGpuAndSavesTheInterval) {
  add("mirror");
  write_file(file("kernels/mirror/task.toml"), edited(mirror_definition, "200", "2"));
  program_.use_fake_gpu();
  EXPECT_EQ(score({"--save", "scores.json"}).at("tasks").at(0).at("basis"), "measured");
  const Json saved = Json::parse(read_file(file("scores.json")));
  EXPECT_TRUE(saved.at("tasks").at(0).at("workloads").at(0).contains("margin"));
}

TEST_F(ScoreCommand, RefusesBadUsageBeforeItJudges) {
  EXPECT_THAT(refusal({}), HasSubstr("kernels"));
  add("mirror");
  EXPECT_THAT(refusal({"--against", "none.json"}), HasSubstr("none.json"));
  EXPECT_THAT(refusal({"--html", "kernels"}), HasSubstr("is a folder"));
  EXPECT_THAT(refusal({"--max-tunings", "3"}), HasSubstr("need --optimize"));
  EXPECT_THAT(refusal({"--strict"}), HasSubstr("need --against"));
}

}  // namespace
}  // namespace warpsmith::score::command_test
