// `init`: works out a bare file's task, and writes it beside the file.

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/or_null.hpp"
#include "harness/base/paths.hpp"
#include "harness/base/text.hpp"
#include "harness/task/task_file.hpp"
#include "src/cli/bare_file.hpp"
#include "src/files/destinations.hpp"

namespace warpsmith::cli {
namespace {

/// "task.toml:12: x = ...", for each line that is to be filled in.
std::string lines_to_fill_in(const std::string& text, const Path& file) {
  std::string lines;
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    ++number;
    if (contains(line, fill_in_mark)) lines += fmt::format("\n  {}:{}: {}", file.string(), number, line);
  }
  return lines;
}

Exit init(const Invocation& invocation) {
  const Options& options = invocation.options;
  const Path source = read_source(options.task).path;
  Path file = options.output.empty() ? path_meant(source.parent_path(), "task.toml") : Path(options.output);
  if (lower_case(file.extension().string()) != ".toml") file /= "task.toml";
  if (std::filesystem::exists(file) && !options.force) {
    throw InputError(file.string() + " exists\nhelp: pass --force to write over it, or -o to write elsewhere");
  }
  if (const std::string obstacle = obstacle_to_writing_in(std::filesystem::absolute(file).parent_path());
      options.output.empty() && !obstacle.empty()) {
    throw InputError(obstacle + "\nhelp: name another folder for the task with -o");
  }
  require_writable_file(file, "-o");
  const Inference inference = infer_bare_file(invocation, Drafting::always);
  if (inference.outcome == Inference::Outcome::broken && !inference.problem.empty()) {
    invocation.console.error(fmt::format("{} does not build: {}", options.task, inference.problem));
    return Exit::failed;
  }
  if (inference.definition.empty()) throw InputError(describe_problem(inference, options.task));
  const std::string text = task_file_text(inference, source, std::filesystem::absolute(file).parent_path());
  write_file(std::filesystem::absolute(file), text);
  if (inference.outcome == Inference::Outcome::incomplete) {
    throw InputError(fmt::format("{} is written, but not complete: {}\nhelp: fill in{}", file.string(),
                                 inference.problem.substr(0, inference.problem.find("\nhelp: ")),
                                 lines_to_fill_in(text, file)));
  }
  invocation.console.result(
      {{"format", 1},
       {"task", std::filesystem::absolute(file).string()},
       {"launcher", inference.launcher},
       {"launchers", inference.launchers},
       {"notes", inference.notes},
       {"cost_usd", or_null(options.draft_cost_usd)},
       {"definition", text}},
      fmt::format("{}\nWritten to {}. Next: warpsmith verify {}\n", text, file.string(), file.string()));
  return Exit::done;
}

constexpr const char* init_examples = R"(
Examples:
  warpsmith init softmax.cu                   writes task.toml beside it
  warpsmith init kernels.cu --launcher layernorm --set rows=4096 --set cols=768
  warpsmith init kernels.cu --launcher 'gemm<half, 128>' -I include -o tasks/gemm)";

Action declare_init(Flags& flags, Options& options) {
  flags.argument("FILE", options.task, "A .cu file with a launcher, a launch or a kernel");
  declare_file_flags(flags, options);
  flags.option("-o,--output", options.output, "PATH", "The task file or its folder (default: task.toml beside FILE)");
  declare_force(flags, options, "Replace a task file that is there");
  declare_model(flags, options);
  return init;
}

}  // namespace

const Command init_command{"init", "Work out a file's task.toml, and write it", init_examples, declare_init};

}  // namespace warpsmith::cli
