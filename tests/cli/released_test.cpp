#include "tests/cli/released.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "src/mcp/tools.hpp"
#include "tests/cli/program_runner.hpp"

namespace warpsmith::released_test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

/// The flags, arguments and choices that a help page lists. One that is only mentioned in a description does not count.
std::vector<std::string> names_listed_in(const std::string& help) {
  std::vector<std::string> names;
  const std::string listing = help.substr(0, help.find("\nExample"));
  for (const std::string_view line : split_lines(listing)) {
    if (!line.starts_with("  ") || line.starts_with("   ")) continue;
    std::istringstream entry(replace_all(replace_all(line.substr(0, line.find("  ", 2)), ",", " "), "|", " "));
    for (std::string name; entry >> name;) names.push_back(name);
  }
  return names;
}

TEST(Released, CommandsKeepTheirFlags) {
  const ProgramRunner program;
  ASSERT_THAT(released("command"), Not(IsEmpty()));
  for (const auto& [command, flags] : released("command")) {
    const ProcessResult help = program.run({command, "--help"});
    ASSERT_EQ(help.status, 0) << command;
    const std::vector<std::string> listed = names_listed_in(help.output);
    for (const std::string& flag : flags) EXPECT_THAT(listed, Contains(flag)) << command;
  }
}

TEST(Released, ToolsKeepTheirArgumentsAndRequireNoMore) {
  ASSERT_THAT(released("tool"), Not(IsEmpty()));
  for (const auto& [name, arguments] : released("tool")) {
    const auto tool = std::ranges::find(mcp::tools(), name, &mcp::Tool::name);
    ASSERT_NE(tool, mcp::tools().end()) << name;
    const Json schema = tool->description_for_clients().at("inputSchema");
    for (const std::string& argument : arguments) {
      EXPECT_TRUE(schema.at("properties").contains(replace_all(argument, "!", ""))) << name << " " << argument;
    }
    for (const std::string required : schema.at("required")) EXPECT_THAT(arguments, Contains(required + "!")) << name;
  }
}

TEST(Released, SettingsAndCampaignsKeepTheirKeys) {
  const ProgramRunner program;
  ASSERT_EQ(released("keys").size(), 2);
  for (const auto& [file, keys] : released("keys")) {
    // Keys are checked in order, so the complaint is about the last only if all the others are known.
    write_file(program.folder() / file, join(keys, " = 1\n") + " = 1\nnever_released = 1\n");
    const Json answer =
        file == "warpsmith.toml" ? program.json({"verify", "any"}, 2) : program.json({"campaign", "run", file}, 2);
    EXPECT_THAT(answer.at("error").at("message"), HasSubstr("unknown key `never_released`")) << file;
    std::filesystem::remove(program.folder() / file);
  }
}

}  // namespace
}  // namespace warpsmith::released_test
