#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/scripted_server/scripted_server.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::models_test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;

/// A kernel with much to gain, so that the models are asked.
const std::string one_warp = R"(__global__ void scale_kernel(const float* x, float* y, int n, float factor) {
  for (int i = threadIdx.x; i < n; i += blockDim.x) y[i] = factor * x[i];
}
void scale(const float* x, float* y, int n, float factor) { scale_kernel<<<1, 32>>>(x, y, n, factor); }
)";

/// Quotes the key and the URL's secret in an error, then the key in every reply.
ScriptedServer::Handler indiscreet() {
  return [has_failed = false](const ScriptedRequest& request) mutable {
    const std::string& sent = request.headers.at("authorization");
    if (std::exchange(has_failed, true)) return streamed_reply(request, "Technique: " + sent + "\nUse " + sent);
    return ScriptedResponse{.status = 503, .body = sent + " at ?token=made-up-0"};
  };
}

TEST(Models, EachRoleGetsOnlyItsOwnKeyAndNoKeyIsKeptOrPassedOn) {
  ProgramRunner program;
  const ScratchTask task(scale_definition, one_warp);
  const ScriptedServer server(indiscreet());
  // Names with the first prefix are otherwise passed to every child.
  program.environment.insert(program.environment.end(),
                             {"WARPSMITH_TEST_KEY=made-up-1", "UNUSED_MODELS=made-up-2", "OPENAI_API_KEY=made-up-3"});
  write_file(program.home() / "config/config.toml", "models.'vllm/unused'.api_key_env = 'UNUSED_MODELS'");
  // The coder notes its own environment and those of its sisters, the workers.
  write_file(program.folder() / "coder.sh",
             "#!/bin/sh\nfor child in $(cat /proc/$PPID/task/*/children); do cat /proc/$child/environ; done >>seen\n"
             "echo No file.\n");
  fs::permissions(program.folder() / "coder.sh", fs::perms::owner_all);

  const ProcessResult result =
      program.run({"optimize", task.folder(), "--planner-model", "compatible/m", "--coder-model", "command/./coder.sh",
                   "--base-url", server.base_url() + "?token=made-up-0", "--api-key-env", "WARPSMITH_TEST_KEY",
                   "--max-tunings", "0", "--max-candidates", "1", "--jobs", "1"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_EQ(server.requests().at(1).headers.at("authorization"), "Bearer made-up-1");
  EXPECT_THAT(result.errors, HasSubstr("HTTP 503: Bearer [key] at ?[key]"));
  EXPECT_THAT(result.output + result.errors, Not(HasSubstr("made-up")));
  const std::string seen = read_file(program.folder() / "seen");
  EXPECT_TRUE(contains(seen, "WARPSMITH_ROLE=coder") && contains(seen, "LC_ALL=C")) << seen;
  std::string kept = seen;
  for (const auto& entry : fs::recursive_directory_iterator(program.home() / "data")) {
    if (entry.is_regular_file()) kept += read_file(entry.path());
  }
  EXPECT_TRUE(contains(kept, "Use Bearer [key]"));
  EXPECT_FALSE(contains(kept, "made-up"));
}

TEST(Models, ADraftsCostIsCountedAndItsRefusalShown) {
  const ProgramRunner program;
  write_file(program.folder() / "scale.cu", scale_kernel);
  write_file(program.home() / "config/configs/models.toml", "prices.m = { input = 10, output = 100 }");
  const ScriptedServer server([calls = 0](const ScriptedRequest& request) mutable {
    ScriptedResponse response = streamed_reply(request, "allow = ['race']");
    if (++calls > 1) response.body = edited(response.body, R"("stop")", R"("content_filter")");
    return response;
  });
  const ProcessResult result = program.run({"init", "scale.cu", "--model", "compatible/m", "--base-url",
                                            server.base_url(), "--max-cost", "5", "--json", "--quiet"});
  ASSERT_EQ(result.status, 0) << result.errors;
  EXPECT_THAT(result.errors, HasSubstr("it refused: content_filter"));
  EXPECT_EQ(server.requests().size(), 2);
  EXPECT_DOUBLE_EQ(Json::parse(result.output).at("cost_usd").get<double>(),
                   2 * (10e-6 * scripted_input_tokens + 100e-6 * scripted_output_tokens));
}

TEST(Models, DoctorCallsEachOnceAndGivesTheRemedy) {
  const ProgramRunner program;
  const ScriptedServer server([](const ScriptedRequest& request) {
    return contains(request.body, "absent") ? ScriptedResponse{.status = 404} : streamed_reply(request, "OK");
  });
  const Json result = program.json(
      {"doctor", "--model", "compatible/there", "--coder-model", "compatible/absent", "--base-url", server.base_url()},
      3);
  const Json& checks = result.at("checks");
  EXPECT_THAT(checks.at(checks.size() - 2).at("detail").get<std::string>(), HasSubstr("compatible/there answered"));
  EXPECT_THAT(checks.back().at("detail").get<std::string>(), HasSubstr("check the model's name"));
  EXPECT_EQ(server.requests().size(), 2);
}

}  // namespace
}  // namespace warpsmith::models_test
