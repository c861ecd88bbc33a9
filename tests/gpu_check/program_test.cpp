// The whole program and its scripts, on the fake driver.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <nlohmann/json.hpp>

#include "harness/base/json_fwd.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::program_test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

constexpr const char* program = BUILD_FOLDER "/warpsmith-gpu-check";

class GpuCheck : public testing::Test {
 protected:
  /// Returns the exit status. `settings` are NAME=VALUE.
  int run(const Words& arguments, const Words& settings = {}, const Path& start = program) {
    Command command{{"env", "OUT=" + folder_.path().string(), "LD_LIBRARY_PATH=" BUILD_FOLDER "/fake_driver",
                     fmt::format("PATH={}/tests/gpu_check/stand_ins:{}", WARPSMITH_SOURCE_DIR, std::getenv("PATH"))}};
    for (const Words& words : {settings, {start, "--max-time=50m", "--max-bytes=64KiB"}, arguments}) {
      command.arguments.insert(command.arguments.end(), words.begin(), words.end());
    }
    result_ = run_process(command, {.time_limit = Seconds(900)});
    return result_.status;
  }

  [[nodiscard]] Json report() const { return Json::parse(read_file(folder_.path() / "gpu-check.json")); }

  /// "STATUS: DETAIL" of the first subject of a check, or of the one named.
  [[nodiscard]] std::string outcome(const std::string& check, const std::string& subject = {}) const {
    for (const Json saved = report(); const Json& row : saved.at("checks")) {
      if (row.at("check") != check || (!subject.empty() && row.at("subject") != subject)) continue;
      return row.at("status").get<std::string>() + ": " + row.at("detail").get<std::string>();
    }
    return "absent";
  }

  TemporaryFolder folder_;
  ProcessResult result_;
};

#define EXPECT_HOLDS(text, part) EXPECT_PRED2(contains, text, part)

TEST_F(GpuCheck, MakesEveryCheckOnATaskAndSaysThatItIsNotHardware) {
  EXPECT_EQ(run({"--subject=transpose", "--max-tunings=1"}), 0) << result_.output;
  for (const char* check : {"card", "outputs", "counters", "verify", "sanitizer", "ncu", "self", "optimize"}) {
    EXPECT_HOLDS(outcome(check), "ok: ") << check;
  }
  EXPECT_HOLDS(outcome("model"), "skipped: needs hardware");
  EXPECT_HOLDS(outcome("model"), "µs measured, at rows=");
  EXPECT_HOLDS(outcome("pace"), "s an evaluation");
  EXPECT_EQ(report().at("format"), 1);
  EXPECT_EQ(report().at("budget_seconds"), 3000);
  EXPECT_EQ(report().at("hardware"), false);
  EXPECT_EQ(report().at("finished"), true);
  EXPECT_HOLDS(result_.output, "NOT HARDWARE");
}

TEST_F(GpuCheck, TellsTwinsApartAsTheSanitizerDoes) {
  Words arguments;
  for (const auto& entry : fs::directory_iterator(WARPSMITH_SOURCE_DIR "/gpu_check/test_kernels/twins")) {
    if (entry.path().extension() != ".cu") continue;
    arguments.push_back(fmt::format("--subject={0},{0}/guilty", entry.path().stem().string()));
  }
  EXPECT_EQ(run(arguments), 0) << result_.output;
  EXPECT_EQ(report().at("skipped"), 0);
  EXPECT_HOLDS(outcome("sanitizer", "racecheck_warp/guilty"), "ok: we say race; racecheck: Error: Race reported");
  EXPECT_HOLDS(outcome("sanitizer", "synccheck_mask/guilty"), "ok: we say sync_error; synccheck: Barrier error");
  EXPECT_EQ(outcome("sanitizer", "memcheck_write"), "ok: we say correct; compute-sanitizer finds nothing");
  EXPECT_HOLDS(outcome("sanitizer", "memcheck_write/guilty"), "ok: we say memory_error; memcheck: Invalid __global__");
}

TEST_F(GpuCheck, FailsWhereNvidiasToolsDisagreeOrDidNotRunTheProgram) {
  EXPECT_EQ(run({"--subject=transpose,memcheck_write/guilty", "--check=ncu,sanitizer"},
                {"WARPSMITH_TEST_NCU=slow", "WARPSMITH_TEST_SANITIZER=idle"}),
            1);
  EXPECT_HOLDS(outcome("ncu"), "failed: -4.");
  EXPECT_HOLDS(outcome("sanitizer"), "failed: memcheck found nothing, but the program did not run to its end");
}

TEST_F(GpuCheck, SkipsWhatTheMachineDoesNotAllow) {
  EXPECT_EQ(run({"--subject=transpose,integers", "--check=outputs,counters,ncu"},
                {"WARPSMITH_TEST_NCU=denied", "WARPSMITH_TEST_CUPTI=denied"}),
            0);
  EXPECT_EQ(outcome("outputs", "integers"), "ok: the same bits");
  EXPECT_HOLDS(outcome("counters"), "skipped: the GPU's counters cannot be read");
  EXPECT_HOLDS(outcome("ncu"), "skipped: ncu cannot work here: ERR_NVGPUCTRPERM");
  EXPECT_EQ(run({"--subject=memcheck_write/guilty", "--compute-sanitizer=no-such-tool"}), 0);
  EXPECT_EQ(outcome("verify"), "ok: memory_error");
  EXPECT_HOLDS(outcome("sanitizer"), "skipped: no-such-tool is neither on PATH");
}

TEST_F(GpuCheck, RunsHoppersKernelsOnlyWhereTheCardHasThem) {
  EXPECT_EQ(run({"--subject=tensor_cores,warpgroups,async_copies,tensor_maps,clusters", "--check=outputs"}), 0)
      << result_.output;
  EXPECT_EQ(report().at("skipped"), 0);
  EXPECT_EQ(run({"--subject=clusters", "--check=outputs"}, {"WARPSMITH_TEST_COMPUTE_CAPABILITY=80"}), 0);
  EXPECT_EQ(outcome("outputs"), "skipped: needs sm_90, and the card is sm_80");
}

TEST_F(GpuCheck, AKernelThatFaultsOnTheCardFailsOnlyItsOwnChecks) {
  EXPECT_EQ(run({"--subject=transpose,integers", "--check=outputs,self"}, {"WARPSMITH_TEST_FAULTING_KERNEL=transpose"}),
            1);
  EXPECT_HOLDS(outcome("outputs", "transpose"), "failed: memory_error");
  EXPECT_HOLDS(outcome("self"), "failed: ");
  EXPECT_HOLDS(outcome("outputs", "integers"), "ok: ");
}

TEST_F(GpuCheck, WithoutACardOrWithAWrongNameNothingPasses) {
  EXPECT_EQ(run({}, {"WARPSMITH_TEST_CARDS=0"}), 3);
  EXPECT_HOLDS(outcome("card"), "sees no card");
  EXPECT_EQ(outcome("optimize"), "skipped: not reached");
  EXPECT_EQ(report().at("ok"), 0);
  EXPECT_EQ(run({"--check=nuc"}), 2);
  EXPECT_EQ(run({"--subject=softmx"}), 2);
  EXPECT_HOLDS(result_.errors, "did you mean `softmax`");
}

/// A copy of the sources in which nothing can be built.
Path stranded_checkout(const Path& folder) {
  fs::create_directory(folder);
  for (const char* name : {"CMakeLists.txt", "agents", "cmake", "configs", "gpu_check", "harness", "knowledge_base",
                           "python", "scripts", "src", "tasks"}) {
    fs::copy(Path(WARPSMITH_SOURCE_DIR) / name, folder / name, fs::copy_options::recursive);
  }
  write_file(folder / "build", "a file, where the build's folder would go");
  return folder;
}

TEST_F(GpuCheck, ABundleRunsByItselfOrFromACheckoutWhileItIsCurrent) {
  const Path checkout = stranded_checkout(folder_.path() / "a checkout");
  const Path bundle = checkout / "dist/warpsmith-bundle";
  const ProcessResult made =
      run_process({{WARPSMITH_SOURCE_DIR "/scripts/bundle", "--from", BUILD_FOLDER, checkout / "dist"}});
  ASSERT_EQ(made.status, 0) << made.errors;
  for (const auto& entry : fs::recursive_directory_iterator(bundle)) EXPECT_FALSE(entry.is_symlink()) << entry;

  // It must take nothing from the system but the C and C++ runtime.
  const ProcessResult loaded = run_process({{"ldd", bundle / "bin/warpsmith", bundle / "bin/warpsmith-gpu-check"}});
  EXPECT_HOLDS(loaded.output, "libcurl");
  for (const std::string_view line : split_lines(loaded.output)) {
    if (!contains(line, "=>") || contains(line, bundle.string())) continue;
    EXPECT_TRUE(fs::exists(bundle / "spare-runtime" / Path(trim(line.substr(0, line.find("=>")))).filename())) << line;
  }

  // A C++ library that will not load stands for one that is too old. Workers must start on the spare one too.
  write_file(folder_.path() / "old/libstdc++.so.6", "too old");
  const std::string old = fmt::format("LD_LIBRARY_PATH={}/fake_driver:{}/old", BUILD_FOLDER, folder_.path().string());
  EXPECT_EQ(run({"--subject=memcheck_write", "--check=verify"}, {old}, bundle / "scripts/gpu-check"), 0)
      << result_.output << result_.errors;
  EXPECT_HOLDS(result_.errors, "uses its own");

  EXPECT_EQ(run({"--version"}, {}, checkout / "scripts/gpu-check"), 0) << result_.errors;
  fs::remove_all(bundle);
  EXPECT_EQ(run({"--version"}, {}, checkout / "scripts/gpu-check"), 0) << result_.errors;
  write_file(checkout / "harness/judge.cpp", "// Edited.");
  EXPECT_EQ(run({"--version"}, {}, checkout / "scripts/gpu-check"), 3);
  EXPECT_HOLDS(result_.errors, "No bundle");
}

}  // namespace
}  // namespace warpsmith::program_test
