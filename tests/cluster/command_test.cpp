#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cluster/fixture.hpp"

namespace warpsmith::cluster::command_test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST_F(Cluster, AMachineWithNoGpuComparesFilesOnAWorkersCard) {
  start_server("jetstream { store_dir: store }\nauthorization { token: made-up-token }");
  const std::string urls = "nats://made-up-token@" + address();
  ProgramRunner worker;
  worker.use_fake_gpu();
  const Child serving(worker.command({"worker", "--nats", urls, "--jobs", "1", "--quiet"}), {-1, -1, 2});

  const ProgramRunner user;
  write_file(user.folder() / "include/block.h", "constexpr int BLOCK = 256;\n");
  write_file(user.folder() / "good.cu", edited(scale_kernel, "constexpr int BLOCK = 256;", "#include <block.h>"));
  write_file(user.folder() / "bad.cu", edited(scale_kernel, "factor * x[i]", "factor + x[i]"));
  const ProcessResult result = user.run(
      {"compare", task_.folder(), "good.cu", "bad.cu", "-I", "include", "--set", "n=1024", "--nats", urls, "--json"});
  ASSERT_EQ(result.status, 1) << result.errors << result.output;
  EXPECT_THAT(result.errors + result.output, Not(HasSubstr("made-up")));

  const Json files = Json::parse(result.output).at("files");
  EXPECT_EQ(files.at(0).at("verdict"), "correct");
  EXPECT_EQ(files[0].at("device").at("kind"), "gpu");
  const Json& workload = files[0].at("workloads").at(0);
  EXPECT_EQ(workload.at("basis"), "measured");
  EXPECT_EQ(workload.at("axes").at("n"), 1024);
  // Both times are of this one evaluation.
  const double ratio = workload.at("baseline_time_us").get<double>() / workload.at("time_us").get<double>();
  EXPECT_NEAR(files[0].at("speedup").get<double>() / ratio, 1, 0.2);
  EXPECT_EQ(files.at(1).at("verdict"), "wrong_result");
  EXPECT_TRUE(std::filesystem::exists(files[1].at("finding").at("replay").get<std::string>()));
}

TEST_F(Cluster, ScoresCampaignsAndResumedRunsFindTheWorkersAndKeepNoToken) {
  start_server("jetstream { store_dir: store }\nauthorization { token: made-up-token }");
  const std::string urls = fmt::format("nats://made-up-token@{0},nats://made-up-token@{0}", address());
  add_worker("NVIDIA L4", 1, {"NATS_TOKEN=made-up-token"});
  const ProgramRunner user;
  const ScratchTask task(scale_definition, "// 0 seconds\n" + scale_kernel);
  const auto judged = [&] { return events("end", "// 0 seconds").size(); };

  const Json scores = user.json({"score", task.folder(), "--nats", urls});
  EXPECT_EQ(scores.at("device").at("name"), "NVIDIA L4");
  EXPECT_EQ(judged(), 1);

  const std::string run = user.json({"optimize", task.folder(), "--max-tunings", "0", "--nats", urls}).at("run");
  EXPECT_THAT(user.json({"resume", run, "--max-tunings", "1"}, 3).dump(), HasSubstr("set NATS_CREDS"));

  const std::size_t before = judged();
  write_file(folder() / "night.toml",
             fmt::format("nats = '{}'\nmax_tunings = 0\n[[tasks]]\ntask = '{}'\n", urls, task.folder().string()));
  static_cast<void>(user.json({"campaign", "run", folder() / "night.toml"}));
  EXPECT_GT(judged(), before);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(user.home() / "data")) {
    EXPECT_FALSE(entry.is_regular_file() && contains(read_file(entry.path()), "made-up")) << entry.path();
  }
}

TEST_F(Cluster, AWorkerNeedsAServerAndLeavesWhenIdle) {
  const ProgramRunner program;
  EXPECT_THAT(program.json({"worker"}, 2).dump(), HasSubstr("--nats"));
  EXPECT_THAT(program.json({"verify", task_.folder(), "--nats", url()}, 3).dump(), HasSubstr("cannot connect"));
  start_server();
  EXPECT_EQ(program.json({"worker", "--nats", url(), "--jobs", "1", "--max-idle", "0.1s"}).at("jobs_answered"), 0);
}

TEST(Program, NeedsNoNatsLibraryUntilItIsAskedFor) {
  ProgramRunner program;
  program.environment.emplace_back("LD_DEBUG=libs");
  const std::string loaded = program.run({"runs"}).errors;
  EXPECT_THAT(loaded, HasSubstr("libsqlite3"));
  EXPECT_THAT(loaded, Not(HasSubstr("libnats")));
}

}  // namespace
}  // namespace warpsmith::cluster::command_test
