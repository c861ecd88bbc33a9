#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::commands_test {
namespace {

using testing::HasSubstr;

class Commands : public testing::Test {
 protected:
  [[nodiscard]] std::string error(std::vector<std::string> arguments, int status = 2) const {
    return program_.json(std::move(arguments), status).at("error").at("message");
  }

  std::string candidate(const std::string& name, const std::string& from, const std::string& to) {
    write_file(program_.folder() / name, edited(scale_kernel, from, to));
    return name;
  }

  ProgramRunner program_;
  ScratchTask scratch_;
  std::string task_ = scratch_.folder();
};

TEST_F(Commands, ShippedTasksAreProfiledByName) {
  for (const std::string name : {"transpose", "spmv"}) {
    const Json result = program_.json({"profile", name});
    expect_released_fields("profile", result);
    EXPECT_EQ(result.at("compiler"), "nvrtc") << name;
    EXPECT_EQ(result.at("oracle"), "reference") << name;
    const Json& workload = result.at("workloads").at(0);
    EXPECT_EQ(workload.at("basis"), "modelled");
    EXPECT_GT(workload.at("time_us"), workload.at("speed_of_light_us")) << name;
    EXPECT_GT(workload.at("speed_of_light_us"), 5) << name;
  }
}

TEST_F(Commands, VerifyTakesATaskInEveryForm) {
  for (const Path& task : {scratch_.folder(), scratch_.file(), scratch_.folder() / "kernel.cu"}) {
    const Json result = program_.json({"verify", task, "--device", "emulator:a100"});
    EXPECT_EQ(result.at("verdict"), "correct");
    EXPECT_EQ(result.at("device").at("kind"), "emulator");
    EXPECT_THAT(result.at("device").at("name").get<std::string>(), HasSubstr("A100"));
    EXPECT_FALSE(result.contains("finding"));
    expect_released_fields("verify", result);
  }
}

TEST_F(Commands, AFindingNamesItsLineAndCanBeReplayed) {
  const std::string file = candidate("my café.cu", "i < n", "i <= n");
  const Json result = program_.json({"verify", task_, file, "--seed", "9"}, 1);
  expect_released_fields("finding", result);
  EXPECT_EQ(result.at("verdict"), "memory_error");
  EXPECT_EQ(result.at("finding").at("line"), 4);
  EXPECT_EQ(result.at("finding").at("axes").at("n"), 1);
  EXPECT_THAT(program_.run({"verify", task_, file}).output,
              testing::AllOf(HasSubstr("my café.cu:4, with n=1"), HasSubstr("4 | if (i <= n)")));
  std::filesystem::remove(program_.folder() / file);
  std::filesystem::remove_all(scratch_.folder());
  const std::string saved = result.at("finding").at("replay");
  EXPECT_EQ(program_.json({"replay", saved}, 1), result);
  EXPECT_EQ(program_.json({"replay", saved, candidate("mended.cu", "256", "256")}).at("cases"), 1);
}

TEST_F(Commands, ACaseKeepsHeadersAndBytesThatAreNotUtf8) {
  write_file(program_.folder() / "headers/last.h", "// caf\xE9\n#define LAST n\n");
  write_file(program_.folder() / "mine.cu",
             "// \xE9\x80\n#include \"last.h\"\n" + edited(scale_kernel, "i < n", "i <= LAST"));
  const Json result = program_.json({"verify", task_, "mine.cu", "-I", "headers"}, 1);
  std::filesystem::remove_all(program_.folder() / "headers");
  const std::string saved = result.at("finding").at("replay");
  EXPECT_EQ(program_.json({"replay", saved}, 1), result);
  EXPECT_EQ(program_.json({"replay", saved, "--device", "emulator:a100"}, 1).at("source_hash"),
            result.at("source_hash"));
}

TEST_F(Commands, WhatOneFileFailedIsTriedFirstOnTheNext) {
  const std::string file = candidate("rare.cu", "x[i];", "x[i == 4096 ? 0 : i];");
  const Json honest = program_.json({"verify", task_});
  const Json first = program_.json({"verify", task_, file}, 1);
  EXPECT_GT(first.at("cases"), 10);
  const Json next = program_.json({"verify", task_, file, "--seed", "2"}, 1);
  EXPECT_EQ(next.at("cases"), 2);
  EXPECT_EQ(next.at("finding").at("axes"), first.at("finding").at("axes"));
  EXPECT_EQ(program_.json({"verify", task_, file}, 1), first);
  EXPECT_EQ(program_.json({"verify", task_}), honest);
}

TEST_F(Commands, NoSearchStartsFromAFaultyBaselineOrAWeakTask) {
  write_file(scratch_.folder() / "kernel.cu", edited(scale_kernel, "if (i < n) y[i] = factor * x[i];",
                                                     "volatile float v = x[i]; if (i < n) y[i] = factor * v;"));
  EXPECT_THAT(program_.run({"optimize", task_}).output, HasSubstr(R"(allow = ["memory_error"])"));
  write_file(scratch_.file(), "allow = ['memory_error']\n" + scale_definition);
  const Json allowed = program_.json({"optimize", task_, "--max-tunings", "0"}).at("evaluation");
  EXPECT_EQ(allowed.at("accepted").at(0).at("place"), "x");

  write_file(scratch_.folder() / "kernel.cu", scale_kernel);
  write_file(scratch_.file(), edited(scale_definition, "{ range = [0.5, 2.0] }", "1.0"));
  EXPECT_THAT(error({"optimize", task_}), HasSubstr("copy"));
  EXPECT_THAT(program_.run({"verify", task_}).output, HasSubstr("copy"));
}

TEST_F(Commands, TheResultIsTheSameForAnyNumberOfJobs) {
  EXPECT_EQ(program_.json({"profile", task_, "--jobs", "1"}), program_.json({"profile", task_, "--jobs", "3"}));
}

TEST_F(Commands, WhatCannotBeJudgedExitsWith3) {
  const std::string file = candidate("texture.cu", "x[i]", "tex1Dfetch<float>(cudaTextureObject_t(n), i)");
  EXPECT_EQ(program_.json({"verify", task_, file}, 3).at("verdict"), "unsupported");
  EXPECT_THAT(error({"verify", task_, "--device", "gpu"}, 3), testing::Not(testing::IsEmpty()));
  program_.environment.insert(program_.environment.begin(), "CUDA_HOME=" + program_.folder().string());
  EXPECT_THAT(error({"verify", task_}, 3), HasSubstr("CUDA_HOME"));
  EXPECT_EQ(program_.json({"doctor"}, 3).at("ok"), false);
}

TEST_F(Commands, CompareJudgesEveryFile) {
  const std::string narrow = candidate("narrow.cu", "256", "4");
  const std::string wrong = candidate("wrong.cu", "factor * ", "");
  const Json result = program_.json({"compare", task_, wrong, narrow}, 1);
  expect_released_fields("compare", result);
  const Json& files = result.at("files");
  EXPECT_EQ(files.at(0).at("verdict"), "wrong_result");
  EXPECT_EQ(files.at(0).at("speedup"), nullptr);
  EXPECT_EQ(files.at(1).at("file"), narrow);
  EXPECT_LT(files.at(1).at("speedup"), 0.9);
  EXPECT_THAT(program_.run({"compare", task_, narrow}).output, HasSubstr("Speed-up over the baseline (modelled)"));
}

TEST_F(Commands, AModelledTimeCanBeRefused) {
  EXPECT_THAT(error({"profile", task_, "--require", "measured"}, 3), HasSubstr("measured times need a GPU"));
  EXPECT_THAT(error({"profile", task_, "--require", "speed"}), HasSubstr("only `measured`"));
}

TEST_F(Commands, AStrangersRivalRunsOnlyWhenAskedFor) {
  program_.use_fake_gpu();
  const Path mark = program_.folder() / "rival ran";
  write_file(scratch_.file(), scale_definition + "[rivals]\ntheirs = { source = 'rival.cu' }\n");
  write_file(scratch_.folder() / "rival.cu",
             "#include <cstdio>\nstatic FILE* mark = fopen(\"" + mark.string() + R"(", "w");)" + scale_kernel);
#include "tests/cli/released.hpp"
  EXPECT_THAT(program_.run({"profile", task_, "--set", "n=1024"}).errors, HasSubstr("pass --rivals"));
  EXPECT_FALSE(std::filesystem::exists(mark));
  const Json result = program_.json({"profile", task_, "--set", "n=1024", "--rivals", "--require", "measured"});
  expect_released_fields("profile on a GPU", result);
  EXPECT_EQ(result.at("workloads").at(0).at("basis"), "measured");
  EXPECT_EQ(result.at("workloads").at(0).at("rivals").at(0).at("name"), "theirs");
  EXPECT_TRUE(std::filesystem::exists(mark));
}

TEST_F(Commands, BadUsageSaysWhatToDo) {
  EXPECT_THAT(error({"optimise", "softmax"}), HasSubstr("did you mean `optimize`?"));
  EXPECT_THAT(error({"verify", "sofmax"}), HasSubstr("did you mean `softmax`?"));
  EXPECT_THAT(error({"verify"}), HasSubstr("warpsmith verify --help"));
  EXPECT_THAT(error({"verify", task_, "missing.cu"}), HasSubstr("cannot read missing.cu"));
  EXPECT_THAT(error({"verify", task_, "--device", "emulator:h10"}), HasSubstr("did you mean `h100`?"));
  EXPECT_THAT(error({"verify", task_, "--max-memory", "8 gigs"}), HasSubstr("not a size of memory"));
  EXPECT_THAT(error({"retime", "nothing-1"}), HasSubstr("nothing-1"));
  EXPECT_THAT(error({"verify", task_, "--jobs", "0"}), HasSubstr("jobs"));
  EXPECT_THAT(error({"verify", task_, "--launcher", "scale"}), HasSubstr("--launcher is for a .cu file"));
  EXPECT_THAT(error({"optimize", task_, "--max-time", "soon"}), HasSubstr("soon"));
  EXPECT_THAT(error({"optimize", task_, "-o", "."}), HasSubstr("is a folder"));
  EXPECT_THAT(error({"optimize", task_, "--model", "openai/any"}), HasSubstr("OPENAI_API_KEY"));
  EXPECT_THAT(error({"replay", scratch_.file()}), HasSubstr("as a saved case"));
  EXPECT_THAT(program_.run({"optimize", "--help"}).output, HasSubstr("Examples:"));
}

TEST_F(Commands, AFlagBeatsTheWorkingFolderWhichBeatsTheConfigFolder) {
  write_file(program_.home() / "config/config.toml", "seed = 5\ndevice = 'emulator:a100'\n");
  write_file(program_.folder() / "warpsmith.toml", "seed = 6\n");
  const Json result = program_.json({"verify", task_});
  EXPECT_EQ(result.at("seed"), 6);
  EXPECT_EQ(result.at("device").at("architecture"), "sm_80");
  EXPECT_EQ(program_.json({"verify", task_, "--seed", "7"}).at("seed"), 7);
}

TEST_F(Commands, AWorkingFolderCannotRedirectCodeOrKeys) {
  for (const char* line : {"base_url = 'http://127.0.0.1:1'", "API_KEY_ENV = 'HOME'", "model = 'Command/true'"}) {
    write_file(program_.folder() / "warpsmith.toml", line);
    EXPECT_THAT(error({"optimize", task_}), HasSubstr("a working folder's settings may not")) << line;
  }
}

TEST_F(Commands, DoctorPassesHere) {
  EXPECT_EQ(program_.json({"doctor"}).at("ok"), true);
  EXPECT_THAT(program_.json({"runs"}).at("runs"), testing::IsEmpty());
}

}  // namespace
}  // namespace warpsmith::commands_test
