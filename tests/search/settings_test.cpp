#include "agents/search/settings.hpp"

#include <gmock/gmock.h>

#include "agents/strategies/strategy.hpp"
#include "agents/text_template.hpp"
#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"

namespace warpsmith::settings_test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Settings, AreReadBackAndChecked) {
  SearchSettings settings = default_search_settings();
  const auto read = [&](const std::string& text) { read_search_settings(TomlValue::parse(text, "my.toml"), settings); };
  read("max_time = '1m30s'\nmax_cost = 2.5\nmax_tunings = 3\n");
  read(R"(hints = ['say "é"', "a\nb"])");
  const std::string stored = to_toml(settings);
  settings = {};
  read(stored);
  EXPECT_EQ(settings.max_time, Seconds(90));
  EXPECT_EQ(settings.max_cost_usd, 2.5);
  EXPECT_THAT(settings.hints, testing::ElementsAre("say \"é\"", "a\nb"));
  EXPECT_EQ(to_toml(settings), stored);
  EXPECT_THAT([&] { read("\npopulation = 0"); }, ThrowsMessage<InputError>(HasSubstr("my.toml:2")));

  EXPECT_EQ(parse_duration("45"), Seconds(45));
  EXPECT_EQ(parse_duration("1.5 H"), Seconds(5400));
  EXPECT_EQ(parse_duration("1,5 Hours"), Seconds(5400));
  EXPECT_EQ(parse_duration("1 hour 30 minutes"), Seconds(5400));
  for (const char* bad : {"", "soon", "-5s", "5x", "1m30", "inf", "s", "1,500s", "99999999999999999999d"}) {
    EXPECT_THROW((void)parse_duration(bad), InputError) << bad;
  }
}

TEST(Settings, EachStrategyIsInTheHelpAndTheManual) {
  const std::string manual = read_file(WARPSMITH_SOURCE_DIR "/docs/search.md");
  for (const std::string& name : agents::strategy_names()) EXPECT_THAT(manual, HasSubstr("| `" + name + "` |"));
  EXPECT_THAT(agents::describe_strategies(), HasSubstr(default_search_settings().strategy + " (default"));
}

TEST(Settings, AUsersPromptIsReadAsItWasSaved) {
  const Path file = config_folder() / "prompts/ours.md";
  const auto filled = [] { return fill_template("prompts/ours.md", {{"plan", "tile"}}); };
  write_file(file, "\xEF\xBB\xBF{{#plan}}\r\nDo: {{plan}}\r\n{{/plan}}\r\n");
  EXPECT_EQ(filled(), "Do: tile\n");
  write_file(file, std::string("\xFF\xFE\xE9\0!\0", 6));
  EXPECT_EQ(filled(), "é!");
  write_file(file, "\xE9!");
  EXPECT_EQ(filled(), "é!");
  write_file(file, "{{#plan}}");
  EXPECT_THAT(filled, ThrowsMessage<InputError>(testing::AllOf(HasSubstr("ours.md"), HasSubstr("help: "))));
}

}  // namespace
}  // namespace warpsmith::settings_test
