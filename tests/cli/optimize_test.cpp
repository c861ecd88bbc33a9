#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/scripted_server/scripted_server.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::optimize_test {
namespace {

using testing::HasSubstr;

const std::string one_block = R"(__global__ void scale_kernel(const float* x, float* y, int n, float factor) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = factor * x[i];
}
void scale(const float* x, float* y, int n, float factor) { scale_kernel<<<1, 32>>>(x, y, n, factor); }
)";
const std::string users_main = "\n// Caf\xE9.\nint main() { scale(nullptr, nullptr, 0, 1); }\n";

std::string fenced(const std::string& source) { return "Here it is.\n```cuda\n" + source + "```\n"; }

/// Answers the coder from a list, whose last reply is repeated.
ScriptedServer::TextHandler coder_says(std::vector<std::string> replies) {
  return [replies = std::move(replies), next = std::size_t{0}](const std::string& system, const std::string&) mutable {
    if (!contains(system, "You are the coder")) return std::string("Technique: spread over the grid\nUse more blocks.");
    return replies[std::min(next++, replies.size() - 1)];
  };
}

class Optimize : public testing::TestWithParam<const char*> {
 protected:
  [[nodiscard]] std::vector<std::string> arguments(const std::string& model, std::vector<std::string> more) const {
    more.insert(more.begin(),
                {"optimize", scratch_.folder(), "--model", model, "--max-tunings", "0", "-o", "out/fast.cu"});
    return more;
  }

  [[nodiscard]] std::string output() const { return read_file(program_.folder() / "out/fast.cu"); }

  ProgramRunner program_;
  ScratchTask scratch_{scale_definition, one_block + users_main};
};

TEST_P(Optimize, TheRightKernelIsDeliveredAfterProseBrokenCodeAndAWrongOne) {
  const ScriptedServer server(coder_says({"I would use more blocks.", fenced(edited(scale_kernel, "int i", "i")),
                                          fenced(edited(scale_kernel, "factor * ", "")), fenced(scale_kernel)}));
  program_.environment.emplace_back("TEST_SECRET=sk-made-up-for-this-test");
  const Json result = program_.json(arguments(GetParam(), {"--base-url", server.base_url(), "--api-key-env",
                                                           "TEST_SECRET", "--jobs", "1", "--max-candidates", "4"}));
  EXPECT_EQ(output(), scale_kernel + users_main);
  EXPECT_EQ(read_file(scratch_.folder() / "kernel.cu"), one_block + users_main);
  EXPECT_GT(result.at("speedup"), 2);
  EXPECT_EQ(result.at("basis"), "modelled");
  EXPECT_EQ(result.at("candidates"), 4);
  EXPECT_EQ(result.at("stopped_by"), "candidates");
  EXPECT_EQ(result.at("cost_usd"), nullptr);
  expect_released_fields("optimize", result);
  EXPECT_EQ(result.at("evaluation").at("compiler"), "nvcc");
  EXPECT_NE(result.at("evaluation").at("seed"), 1);
  EXPECT_THAT(read_file(result.at("report").get<std::string>()), HasSubstr("modelled"));
  EXPECT_EQ(program_.json({"runs"}).at("runs").at(0).at("run"), result.at("run"));
  expect_released_fields("runs", program_.json({"runs"}));
  expect_released_fields("report", program_.json({"report", result.at("run")}));

  std::string prompts;
  for (const ScriptedRequest& request : server.requests()) prompts += request.user;
  EXPECT_THAT(prompts, testing::AllOf(HasSubstr("is undefined"), HasSubstr("and should be"),
                                      testing::Not(HasSubstr("int main"))));
  for (const auto& entry : std::filesystem::recursive_directory_iterator(program_.home() / "data")) {
    EXPECT_FALSE(entry.is_regular_file() && contains(read_file(entry.path()), "sk-made-up")) << entry.path();
  }
}

INSTANTIATE_TEST_SUITE_P(EachWireFormat, Optimize, testing::Values("compatible/scripted", "anthropic/scripted"));

TEST_F(Optimize, ARecordedRunIsMadeAgainWithNoModel) {
  std::optional<ScriptedServer> server(coder_says({fenced(scale_kernel)}));
  const Json first = program_.json(arguments(
      "compatible/scripted", {"--base-url", server->base_url(), "--max-candidates", "1", "--record", "run.json"}));
  server.reset();
  std::filesystem::remove(program_.folder() / "out/fast.cu");
  const Json again = program_.json(arguments("replay/run.json", {}));
  EXPECT_EQ(output(), scale_kernel + users_main);
  EXPECT_EQ(again.at("speedup"), first.at("speedup"));
  EXPECT_EQ(again.at("cost_usd"), 0);
}

TEST_F(Optimize, AFileThatBreaksTheUsersMainIsNotDelivered) {
  write_file(scratch_.folder() / "kernel.cu", one_block + "int main() { scale_kernel<<<1, 1>>>(0, 0, 0, 1); }\n");
  const ScriptedServer server(coder_says({fenced(edited(scale_kernel, "scale_kernel", "renamed"))}));
  const Json result =
      program_.json(arguments("compatible/scripted", {"--base-url", server.base_url(), "--max-candidates", "1"}));
  EXPECT_EQ(result.at("speedup"), 1);
  EXPECT_EQ(output(), read_file(scratch_.folder() / "kernel.cu"));
}

TEST_F(Optimize, WithoutAModelTheConstantsAreTunedAndNvccTakesTheFile) {
  const std::string saved =
      "\xEF\xBB\xBF" +
      replace_all("#define THREADS 32\n" + edited(one_block, "32", "THREADS") + users_main, "\n", "\r\n");
  write_file(scratch_.folder() / "kernel.cu", saved);
  const Json result = program_.json({"optimize", scratch_.folder(), "--max-tunings", "3", "-o", "out/fast.cu"});
  EXPECT_GT(result.at("speedup"), 1.5);
  EXPECT_EQ(result.at("cost_usd"), 0);
  EXPECT_EQ(output().substr(output().find('\r')), saved.substr(saved.find('\r')));
  EXPECT_EQ(run_process({{toolkit().nvcc, "-c", "out/fast.cu"}, keyless_environment(), program_.folder()}).status, 0);
}

TEST_F(Optimize, AWrongBaselineStartsNoSearch) {
  write_file(scratch_.folder() / "kernel.cu", edited(one_block, "i < n", "i <= n"));
  EXPECT_EQ(program_.json(arguments("none", {}), 1).at("verdict"), "memory_error");
  EXPECT_FALSE(std::filesystem::exists(program_.folder() / "out/fast.cu"));
}

TEST_F(Optimize, CtrlCKeepsTheBestSoFarAndResumeGoesOn) {
  // The program answers the first coder, and interrupts its parent once a verifier is asked about the result.
  write_file(program_.folder() / "reply.md", fenced(scale_kernel));
  write_file(program_.folder() / "model.sh",
             "#!/bin/sh\nif [ \"$WARPSMITH_ROLE\" = verifier ]; then kill -INT $PPID; sleep 60; fi\ncat reply.md\n");
  chmod((program_.folder() / "model.sh").c_str(), 0700);
  const Json result = program_.json(arguments("command/./model.sh", {"--max-candidates", "1000", "--jobs", "1"}), 130);
  EXPECT_EQ(result.at("stopped_by"), "interrupted");
  EXPECT_EQ(result.at("had_finish"), false);
  EXPECT_EQ(output(), scale_kernel + users_main);
  EXPECT_EQ(program_.json({"runs"}).at("runs").at(0).at("status"), "interrupted");

  write_file(program_.folder() / "model.sh", "#!/bin/sh\nkill -KILL $PPID\n");
  chmod((program_.folder() / "model.sh").c_str(), 0700);
  const std::string run = result.at("run");
  static_cast<void>(program_.run({"resume", run}));
  EXPECT_EQ(program_.json({"runs"}).at("runs").at(0).at("status"), "killed");
  std::filesystem::remove(program_.folder() / "out/fast.cu");
  const Json resumed = program_.json({"resume", run, "--max-candidates", "1"});
  EXPECT_EQ(resumed.at("had_finish"), true);
  EXPECT_EQ(resumed.at("candidates"), 1);
  EXPECT_EQ(output(), scale_kernel + users_main);
}

// nvcc takes seconds for a file, so the tests of several commands go from the same slow one to the same fast one.
TEST_F(Optimize, RetimeMeasuresAModelledRunsFinalists) {
  write_file(scratch_.folder() / "kernel.cu", edited(scale_kernel, "256", "2"));
  const Json modelled = program_.json({"optimize", scratch_.folder(), "--set", "n=8192", "--space", "BLOCK=256"});
  const std::string run = modelled.at("run");
  EXPECT_THAT(program_.json({"retime", run}, 3).dump(), HasSubstr("need a GPU"));

  std::filesystem::copy_file(modelled.at("output").get<std::string>(), scratch_.folder() / "kernel.cu",
                             std::filesystem::copy_options::overwrite_existing);
  program_.use_fake_gpu();
  const Json measured = program_.json({"retime", run});
  EXPECT_NE(measured.at("run"), run);
  EXPECT_EQ(measured.at("basis"), "measured");
  EXPECT_GT(measured.at("speedup_ci").at(0), 1);
  EXPECT_EQ(measured.at("evaluation").at("workloads").at(0).at("axes").at("n"), 8192);
}

TEST_F(Optimize, AParentOnAGpuGetsAllOfTheCardsCounters) {
  program_.use_fake_gpu();
  const ScriptedServer server(coder_says({"No idea."}));
  static_cast<void>(program_.json(
      arguments("compatible/scripted", {"--base-url", server.base_url(), "--set", "n=1024", "--max-candidates", "1"})));
  EXPECT_THAT(server.requests().at(0).user, testing::ContainsRegex("long.scoreboard"));
}

TEST_F(Optimize, OnAGpuTheGainIsMeasuredWithAnInterval) {
  program_.use_fake_gpu();
  write_file(scratch_.folder() / "kernel.cu", edited(scale_kernel, "256", "2"));
  const Json result = program_.json({"optimize", scratch_.folder(), "--set", "n=8192", "--space", "BLOCK=256"});
  EXPECT_EQ(result.at("evaluation").at("device").at("kind"), "gpu");
  EXPECT_EQ(result.at("basis"), "measured");
  EXPECT_GT(result.at("speedup_ci").at(0), 1);
  EXPECT_GT(result.at("speedup_ci").at(1), result.at("speedup"));
}

}  // namespace
}  // namespace warpsmith::optimize_test
