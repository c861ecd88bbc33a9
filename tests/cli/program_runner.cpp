#include "tests/cli/program_runner.hpp"

#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include "harness/base/folders.hpp"

namespace warpsmith {

ProgramRunner::ProgramRunner() : environment(keyless_environment()) {
  for (const Path& each : {folder(), home(), cache_folder()}) std::filesystem::create_directories(each);
  std::filesystem::create_directory_symlink(cache_folder(), home() / "cache");
  // The first of two entries counts. A developer's real GPU is hidden.
  environment.insert(environment.begin(), {"WARPSMITH_HOME=" + home().string(), "CUDA_VISIBLE_DEVICES="});
}

void ProgramRunner::use_fake_gpu() {
  std::erase(environment, "CUDA_VISIBLE_DEVICES=");
  environment.insert(environment.begin(),
                     "LD_LIBRARY_PATH=" + (own_executable().parent_path() / "fake_driver").string());
}

Command ProgramRunner::command(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), own_executable().parent_path() / "warpsmith");
  return {std::move(arguments), environment, folder(), confine};
}

ProcessResult ProgramRunner::run(std::vector<std::string> arguments) const {
  return run_process(command(std::move(arguments)), {.time_limit = Seconds(600)});
}

Json ProgramRunner::json(std::vector<std::string> arguments, int status) const {
  arguments.emplace_back("--json");
  const ProcessResult result = run(std::move(arguments));
  EXPECT_EQ(result.status, status) << result.output << result.errors;
  Json object = Json::parse(result.output);
  EXPECT_EQ(object.at("format"), 1);
  return object;
}

}  // namespace warpsmith
