#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::campaign_test {
namespace {

using testing::HasSubstr;

TEST(CampaignCommand, IsKilledResumedAndReadInTheMorning) {
  ProgramRunner program;
  program.environment.emplace_back("OPENAI_API_KEY=sk-made-up-for-this-test");
  const ScratchTask scratch(scale_definition, edited(scale_kernel, "256", "2"));
  const Path folder = program.folder() / "nuit é";
  write_file(folder / "reply.md", "```cuda\n" + scale_kernel + "```\n");
  write_file(folder / "model.sh", "#!/bin/sh\n[ -e asked ] || { touch asked; kill -KILL $PPID; }\ncat reply.md\n");
  std::filesystem::permissions(folder / "model.sh", std::filesystem::perms::owner_all);
  write_file(folder / "night.toml",
             "model = 'command/./model.sh'\nstrategy = 'sample'\nmax_candidates = 1\nmax_tunings = 0\noutput = 'fast'\n"
             "on_finish = 'echo \"$WARPSMITH_STATUS$OPENAI_API_KEY\" > told'\n"
             "tasks = [{task = '" +
                 scratch.folder().string() + "', name = 'scale', set = 'n=8192'}]\n");

  EXPECT_LT(program.run({"campaign", "run", "nuit é/night.toml"}).status, 0);
  const Json killed = program.json({"campaign", "status"});
  EXPECT_EQ(killed.at("status"), "killed");
  EXPECT_THAT(program.json({"resume", killed.at("tasks").at(0).at("run")}, 2).dump(), HasSubstr("part of a campaign"));

  const Json result = program.json({"resume", killed.at("campaign")});
  EXPECT_EQ(result.at("status"), "finished");
  expect_released_fields("campaign", result);
  EXPECT_EQ(result.at("tasks").at(0).at("run"), killed.at("tasks").at(0).at("run"));
  EXPECT_EQ(result.at("tasks").at(0).at("had_finish"), true);
  EXPECT_EQ(read_file(folder / "fast/scale.cu"), scale_kernel);
  EXPECT_EQ(read_file(folder / "told"), "finished\n");
  EXPECT_THAT(read_file(result.at("report").get<std::string>()), HasSubstr("1 of 1 task faster"));
  EXPECT_EQ(program.json({"campaign", "stop", "nuit é/night.toml"}).at("status"), "finished");
}

}  // namespace
}  // namespace warpsmith::campaign_test
