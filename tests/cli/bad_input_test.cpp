// Slips and damage that must be told before any work is done. Nothing here compiles a kernel, but for one verdict.

#include <gmock/gmock.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "src/cli/command_line.hpp"
#include "src/cli/settings.hpp"
#include "src/files/typed_values.hpp"
#include "tests/cli/program_runner.hpp"
#include "tests/cli/released.hpp"
#include "tests/support/scratch_task.hpp"

namespace warpsmith::bad_input_test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using Arguments = std::vector<std::string>;

class BadInput : public testing::Test {
 public:
  [[nodiscard]] std::string error(Arguments arguments, int status = 2) const {
    const Json object = program.json(std::move(arguments), status);
    expect_released_fields("error", object);
    return object.at("error").at("message");
  }

  void write(const std::string& name, const std::string& text) const { write_file(program.folder() / name, text); }

  /// Through a shell, whose "$@" is the program with these arguments.
  [[nodiscard]] ProcessResult run_in_shell(const std::string& script, Arguments arguments) const {
    Command command = program.command(std::move(arguments));
    command.arguments.insert(command.arguments.begin(), {"/bin/sh", "-c", script, "sh"});
    return run_process(command);
  }

  ProgramRunner program;
  ScratchTask scratch;
  std::string task = scratch.folder();
};

TEST_F(BadInput, AnAbsurdValueIsNamed) {
  for (const auto& [flag, values] :
       std::map<std::string, Arguments>{{"--seed", {"-1", "18446744073709551616", "1.5", " "}},
                                        {"--jobs", {"0", "-4", "257", "4294967297", "many"}},
                                        {"--max-candidates", {"-1", "2147483647", "1e3"}},
                                        {"--max-cost", {"-1", "nan", "inf", "1e999", "2,500", "$5"}},
                                        {"--max-output-tokens", {"0"}},
                                        {"--max-call-time", {"0"}}}) {
    for (const std::string& value : values) {
      EXPECT_THAT(error({"optimize", task, flag, value}), HasSubstr(flag)) << value;
    }
  }
  for (const char* flag : {"--max-time", "--provider-wait", "--max-memory", "--device"}) {
    for (const char* value : {"-1", "nan", "99999999999999999999999"}) {
      EXPECT_THAT(error({"optimize", task, flag, value}), HasSubstr(value)) << flag;
    }
  }
  EXPECT_THAT(error({"verify", "caf\xE9"}), HasSubstr("caf\uFFFD"));
  EXPECT_THAT(error({"campaign", "status", "--check"}), HasSubstr("only with `campaign run`"));
}

TEST_F(BadInput, ASettingIsPointedAtByItsLine) {
  for (const std::string line : {"device = 'emulator:h10'", "device = 'cpu'", "jobs = 0", "seed = -1",
                                 "max_memory = 'lots'", "require = 'speed'", "provider_wait = 'long'"}) {
    write("night.toml", "tasks = ['a']\n" + line);
    EXPECT_THAT(error({"campaign", "run", "night.toml"}), HasSubstr("night.toml:2")) << line;
    write("warpsmith.toml", "format = 1\n" + line);
    EXPECT_THAT(error({"verify", task}), HasSubstr("warpsmith.toml:2")) << line;
    fs::remove(program.folder() / "warpsmith.toml");
  }
}

TEST(TypedValues, AreReadInAnyUsualSpelling) {
  cli::Options options;
  static_cast<void>(
      cli::parse_command_line({"optimize", "~/a b", "--output=~/fast.cu", "-I~/include", "--device", "Emulator: A100",
                               "--strategy", "Beam", "--seed", "010", "--max-cost", "2,50", "--max-memory", "1,5 GB",
                               "--max-time", "2 Hours", "--rivals", "--model", "command/~/coder"},
                              options));
  const std::string home = expand_home("~");
  EXPECT_THAT((Arguments{options.task, options.output, options.include_folders.at(0)}),
              ElementsAre(home + "/a b", home + "/fast.cu", home + "/include"));
  const cli::Settings settings = cli::resolve_settings(options);
  EXPECT_EQ(settings.device, "emulator:a100");
  EXPECT_EQ(settings.search.strategy, "beam");
  EXPECT_EQ(settings.seed, 10);
  EXPECT_EQ(settings.search.max_cost_usd, 2.5);
  EXPECT_EQ(settings.max_memory_bytes, 3U << 29);
  EXPECT_EQ(settings.search.max_time, Seconds(7200));
  EXPECT_EQ(settings.models.at(0).model, "command/" + home + "/coder");

  // As `mcp` hands them on.
  Arguments again{"verify", "a"};
  for (const Arguments& given : {options.given.common, options.given.judging}) {
    again.insert(again.end(), given.begin(), given.end());
  }
  cli::Options handed;
  static_cast<void>(cli::parse_command_line(again, handed));
  EXPECT_TRUE(handed.rivals && handed.seed == 10 && handed.max_memory == options.max_memory && !handed.max_cost);
}

TEST_F(BadInput, NoOutputReplacesAnInput) {
  const std::string kernel = scratch.folder() / "kernel.cu";
  write("scores.json", R"({"format": 2})");
  write("sum/task.toml", "source = 'sum.cu'\n" + scale_definition);
  write("sum/sum.cu", scale_kernel);
  write("sum/reference.cu", scale_reference);
  for (const auto& [arguments, cause] : std::vector<std::pair<Arguments, std::string>>{
           {{"optimize", task, "-o", scratch.folder() / "reference.cu"}, "a file of the task"},
           {{"optimize", task, "--record", kernel}, "would replace a source"},
           {{"profile", task, "--csv", kernel}, "would replace a source"},
           {{"report", "any-1", "-o", scratch.file()}, "would replace a source"},
           {{"score", task, "--save", kernel}, "would replace a source"},
           {{"score", task, "--save", "scores.json"}, "has format 2"},
           {{"score", task, "--against", "scores.json", "--result", "./scores.json"}, "another flag names"},
           {{"score", "sum", "--optimize", "-o", "sum"}, "a file of the task"}}) {
    EXPECT_THAT(error(arguments), HasSubstr(cause)) << join(arguments, " ");
  }
  EXPECT_EQ(read_file(kernel), scale_kernel);
}

TEST_F(BadInput, ADamagedOrNewerFileIsRefusedAndKept) {
  const Path record = program.home() / "data/campaigns/night-c1/campaign.json";
  write("night.toml", "tasks = ['a']");
  std::string wide = R"({"format": 1)";
  for (int key = 0; key < 100'000; ++key) wide += ", \"" + std::to_string(key) + "\": 0";
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"", "it is empty"},
                                                        {"{\"format\": 1,\n\"fil", "line 2"},
                                                        {R"({"format": 1})", "not found"},
                                                        {R"({"format": 2})", "has format 2"},
                                                        {std::string(1 << 20, '['), "nested over 64 deep"},
                                                        {wide, "over 10000 keys"}}) {
    write_file(record, text);
    EXPECT_THAT(error({"replay", record}), AllOf(HasSubstr(cause), HasSubstr(record.string())));
    EXPECT_THAT(error({"score", task, "--against", record}), HasSubstr(cause));
    EXPECT_THAT(error({"campaign", "run", "night.toml"}, 3), AllOf(HasSubstr(cause), HasSubstr("help: ")));
    EXPECT_EQ(read_file(record), text);
  }
}

TEST_F(BadInput, OutputThatNobodyReadsIsNoFaultButAFullDiskIs) {
  EXPECT_EQ(run_in_shell(R"(exec "$@" >&- 2>&-)", {"kb", "list"}).status, 0);
  EXPECT_EQ(run_in_shell(R"({ "$@"; echo $? >&2; } | :)", {"kb", "list", "--json"}).errors, "0\n");
  const ProcessResult full = run_in_shell(R"(exec "$@" >/dev/full)", {"runs", "--json"});
  EXPECT_EQ(full.status, 3);
  EXPECT_THAT(full.errors, HasSubstr("cannot write to standard output"));
}

class ReadOnlyFolders : public BadInput {
 public:
  ReadOnlyFolders() {
    write("bare.cu", scale_kernel);
    write("wrong.cu", edited(scale_kernel, "i < n", "i <= n"));
    write("night.toml", "output = 'fast'\ntasks = ['a']");
    fs::create_directory(program.home() / "data");
    program.environment.insert(program.environment.begin(), "TMPDIR=" + temporary.path().string());
    // Permissions bind root too, once it has given up this capability.
    program.confine = [] { return getuid() != 0 || prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE) == 0; };
  }

  ~ReadOnlyFolders() override {
    for (const Path& folder : locked) fs::permissions(folder, fs::perms::owner_all);
  }

  void lock(const Path& folder) {
    fs::permissions(locked.emplace_back(folder), fs::perms::owner_read | fs::perms::owner_exec);
  }

  TemporaryFolder temporary;
  std::vector<Path> locked;

 protected:
  void SetUp() override {
    if (program.run({"--version"}).status != 0) GTEST_SKIP() << "root cannot give up its capabilities here";
  }
};

TEST_F(ReadOnlyFolders, AreToldBeforeAnyWork) {
  lock(program.folder());
  for (const Arguments& arguments : std::vector<Arguments>{{"optimize", "bare.cu", "-o", "new/fast.cu"},
                                                           {"optimize", task, "--record", "run.json"},
                                                           {"init", "bare.cu"},
                                                           {"profile", task, "--csv", "times.csv"},
                                                           {"score", task, "--html", "scores.html"},
                                                           {"export", task},
                                                           {"campaign", "run", "night.toml"}}) {
    EXPECT_THAT(error(arguments), HasSubstr("Permission denied")) << join(arguments, " ");
  }
  lock(program.home() / "data");
  for (const Arguments& arguments : std::vector<Arguments>{
           {"optimize", "bare.cu"}, {"score", task, "--optimize"}, {"campaign", "run", "night.toml"}}) {
    EXPECT_THAT(error(arguments, 3), HasSubstr("set WARPSMITH_HOME")) << join(arguments, " ");
  }
}

TEST_F(ReadOnlyFolders, CostNoVerdict) {
  for (const Path& folder : {program.folder(), scratch.folder(), program.home() / "data"}) lock(folder);
  const Json result = program.json({"verify", task, "wrong.cu"}, 1);
  EXPECT_EQ(result.at("verdict"), "memory_error");
  const std::string saved = result.at("finding").at("replay");
  EXPECT_THAT(saved, testing::StartsWith(temporary.path().string()));
  EXPECT_TRUE(fs::exists(saved));
}

}  // namespace
}  // namespace warpsmith::bad_input_test
