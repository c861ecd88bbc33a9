#include "src/cli/model_settings.hpp"

#include "agents/llm/purse.hpp"
#include "src/cli/models.hpp"
#include "tests/llm/http_fixture.hpp"

namespace warpsmith::llm::model_settings_test {
namespace {

using namespace http_fixture;
using cli::Options;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<ModelChoice> choices(const std::string& config, const std::string& folder, const Options& flags) {
  cli::ModelSettings settings;
  settings.read(TomlValue::parse(config, "config.toml"), cli::ModelSettings::Source::config);
  settings.read(TomlValue::parse(folder, "warpsmith.toml"), cli::ModelSettings::Source::working_folder);
  settings.take(flags);
  return settings.choices();
}

/// Each seat as its model, role, base URL and key variable; or the error.
std::string seats(const std::string& config, const std::string& folder = "", const Options& flags = {}) {
  std::vector<std::string> all;
  try {
    for (const ModelChoice& choice : choices(config, folder, flags)) {
      std::vector<std::string> words{choice.model, choice.role, choice.base_url, choice.api_key_env};
      std::erase(words, "");
      all.push_back(join(words, " "));
    }
  } catch (const InputError& error) {
    return error.what();
  }
  return join(all, ", ");
}

TEST(ModelSettings, ALaterModelReplacesAllAndALaterRoleOnlyItsOwn) {
  const std::string config = "model = ['a/1', 'b/2', 'a/1']\nplanner_model = 'c/3'";
  EXPECT_EQ(seats(config), "a/1, b/2, c/3 planner");
  EXPECT_EQ(seats(config, "planner_model = 'd/4'", {.coder_models = {"e/5"}}), "a/1, b/2, d/4 planner, e/5 coder");
  EXPECT_EQ(seats(config, "", {.planner_models = {"none"}}), "a/1, b/2");
  EXPECT_EQ(seats(config, "verifier_model = 'd/4'", {.models = {"ollama/x"}}), "ollama/x");
  EXPECT_EQ(seats(config, "", {.models = {"None"}}), "");
  EXPECT_THAT(seats("", "", {.models = {"a/1", "none"}}), HasSubstr("one of several"));
}

TEST(ModelSettings, AConfiguredAddressStaysWithItsProvider) {
  const std::string address = "base_url = 'U'\napi_key_env = 'TEST_K'\n";
  const std::string config = address + "model = 'openai/a'";
  EXPECT_EQ(seats(config, "coder_model = ['openai/b', 'deepseek/c']"),
            "openai/a U TEST_K, openai/b coder U TEST_K, deepseek/c coder");
  EXPECT_EQ(seats(config, "", {.models = {"compatible/a"}}), "compatible/a");
  EXPECT_EQ(seats(config, "", {.base_url = "V"}), "openai/a V");
  EXPECT_THAT(seats(config + "\ncoder_model = 'deepseek/c'"),
              HasSubstr("could be meant for openai/a or for deepseek/c"));

  EXPECT_EQ(seats(address, "", {.models = {"openai/a"}}), "openai/a U TEST_K");
  EXPECT_EQ(seats(address, "model = 'compatible/a'"), "compatible/a U TEST_K");
  EXPECT_THAT(seats("api_key_env = 'TEST_K'", "model = 'deepseek/c'"), HasSubstr("may not choose the provider"));
}

TEST(ModelSettings, AnAddressInTheFlagsGoesToOneProviderOrIsRefused) {
  EXPECT_EQ(
      seats("", "", {.models = {"anthropic/a", "compatible/b", "command/c"}, .base_url = "U", .api_key_env = "TEST_K"}),
      "anthropic/a, compatible/b U TEST_K, command/c");
  EXPECT_EQ(seats("model = 'anthropic/a'", "", {.base_url = "U", .coder_models = {"vllm/b"}}),
            "anthropic/a, vllm/b coder U");
  EXPECT_THAT(seats("", "", {.models = {"openai/a", "vllm/b"}, .base_url = "U"}), HasSubstr("[models.\"openai/a\"]"));
  EXPECT_THAT(seats("", "", {.models = {"openai/a", "compatible/b"}, .api_key_env = "TEST_K"}),
              HasSubstr("could be meant"));
}

TEST(ModelSettings, EachModelMayHaveItsOwnDetails) {
  const std::string config = R"(
    model = ["compatible/a", "compatible/B", "compatible/c"]
    base_url = "U"
    api_key_env = "TEST_K"
    max_output_tokens = 100
    provider_wait = "8h"
    max_call_time = 90
    models."compatible/b" = { base_url = "V", max_output_tokens = 200 }
    models."compatible/c" = { api_key_env = "TEST_L" })";
  EXPECT_EQ(seats(config), "compatible/a U TEST_K, compatible/B V, compatible/c U TEST_L");
  EXPECT_EQ(seats(config, "", {.base_url = "W"}), "compatible/a W, compatible/B V, compatible/c W");
  const std::vector<ModelChoice> found = choices(config, "models.'compatible/b'.reasoning_effort = 'low'", {});
  EXPECT_THAT((std::array{found[0].max_output_tokens, found[1].max_output_tokens}), ElementsAre(100, 200));
  EXPECT_THAT((std::array{found[0].reasoning_effort, found[1].reasoning_effort}), ElementsAre("", "low"));
  EXPECT_EQ(found[0].limits.patience.count(), 8 * 3600);
  EXPECT_EQ(found[0].limits.call.value().count(), 90);
  EXPECT_EQ(choices(config, "", {.max_output_tokens = 5})[1].max_output_tokens, 5);
}

TEST(ModelSettings, AWorkingFolderNamesNoAddressProgramOrRecordingUnderAnyKey) {
  for (const char* line :
       {"base_url = 'U'", "models.'openai/a'.BASE_URL = 'U'", "models.'openai/a'.api_key_env = 'TEST_K'",
        "model = ['openai/a', ' Command/x']", "planner_model = 'command/x'", "coder_model = ['command/x']",
        "verifier_model = 'command/x'", "model = 'replay/x'"}) {
    EXPECT_THAT(seats("", line), HasSubstr("a working folder's settings may not")) << line;
    EXPECT_THAT(seats(line), testing::Not(HasSubstr("may not"))) << line;
  }
}

TEST(ModelSettings, AMistakeIsPointedAt) {
  EXPECT_THAT(seats("models = ['a/1']"), HasSubstr("give `model` a list"));
  EXPECT_THAT(seats("[models.openai]"), HasSubstr("PROVIDER/NAME"));
  EXPECT_THAT(seats("models.'a/1'.base_ulr = 'U'"), HasSubstr("did you mean `base_url`?"));
  EXPECT_THAT(seats("provider_wait = 'long'"), HasSubstr("config.toml:1"));
  EXPECT_THAT(seats("", "", {.max_call_time = "0"}), HasSubstr("--max-call-time must be above zero"));
}

TEST(Settings, TakeTheSearchsFlagsAndOnePurseForACommand) {
  const Options options{.max_cost = 1, .max_calls = 7, .plateau = 3, .hints = {"tile it"}, .fresh = true};
  const cli::Settings settings = cli::resolve_settings(options);
  EXPECT_EQ(settings.search.max_calls, 7);
  EXPECT_EQ(settings.search.plateau, 3);
  EXPECT_THAT(settings.search.hints, ElementsAre("tile it"));
  EXPECT_EQ(settings.search.lessons + settings.search.starting_points, 0);
  EXPECT_EQ(cli::resolve_settings(options).purse, settings.purse);
  EXPECT_TRUE(settings.purse->has_limit());
}

TEST(Seats, NeedACoderAndUnderACostLimitAPrice) {
  cli::Console console(false);
  const auto seat = [&](const Options& options) { return cli::seat_models(cli::resolve_settings(options), console); };
  const std::vector<Seat> twice = seat({.models = {"ollama/a"}, .planner_models = {"ollama/a"}});
  EXPECT_EQ(twice.at(0).provider, twice.at(1).provider);
  EXPECT_THAT([&] { seat({.planner_models = {"ollama/a"}}); },
              testing::ThrowsMessage<InputError>(HasSubstr("--coder-model")));
  EXPECT_THAT([&] { seat({.models = {"ollama/a"}, .max_cost = 1}); },
              testing::ThrowsMessage<InputError>(HasSubstr("the price of ollama/a is unknown")));
}

TEST_F(Http, ATrialIsOneSmallCallThatIsNotRetried) {
  const ScriptedServer server(script({{.status = 429}}));
  const ModelChoice chosen = choice("openai/gpt-6.2-sol", server);
  EXPECT_THAT([&] { return cli::try_model(chosen, {}, {}); },
              testing::ThrowsMessage<EnvironmentError>(HasSubstr("HTTP 429")));
  EXPECT_EQ(cli::try_model(chosen, {}, {}), "openai/gpt-6.2-sol answered, 1000 tokens in and 200 out, for $0.004000");
  EXPECT_THAT([&] { return cli::try_model(chosen, {.purse = std::make_shared<Purse>(0)}, {}); },
              testing::ThrowsMessage<EnvironmentError>(HasSubstr("--max-cost")));
  EXPECT_EQ(server.requests().size(), 2);
  EXPECT_THAT(server.requests().back().body, HasSubstr(R"("max_output_tokens":64,)"));
}

}  // namespace
}  // namespace warpsmith::llm::model_settings_test
