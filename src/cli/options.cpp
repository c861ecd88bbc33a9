#include "src/cli/options.hpp"

#include <CLI/CLI.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith::cli {
namespace {

constexpr const char* overview_examples = R"(
Examples:
  warpsmith optimize softmax                  tune a shipped task; needs no GPU or key
  warpsmith optimize my_task --model anthropic/claude-sonnet-5-6 --max-cost 2.50
  warpsmith verify my_task rewritten.cu
  warpsmith profile my_task --device emulator:a100

Exit status: 0 done or correct, 1 the kernel failed, 2 bad usage or input,
3 could not judge or go on, 130 interrupted.)";

constexpr const char* optimize_examples = R"(
Examples:
  warpsmith optimize tasks/softmax -o fast.cu
  warpsmith optimize my_task --model openai/gpt-6.2-sol --max-cost 1 --max-time 10m
  warpsmith optimize my_task --model compatible/NAME --base-url http://localhost:8000/v1
  warpsmith optimize my_task --model mailbox/prompts     answer the prompt files yourself

Without --model, only the kernel's own constants are tuned and nothing leaves this machine.
Ctrl-C keeps the best so far.)";

constexpr const char* verify_examples = R"(
Examples:
  warpsmith verify tasks/softmax              the task's own source
  warpsmith verify tasks/softmax fast.cu --seed 7 --json)";

constexpr const char* profile_examples = R"(
Examples:
  warpsmith profile tasks/transpose
  warpsmith profile tasks/sgemm mine.cu --set m=512 --device emulator:a100)";

constexpr const char* compare_examples = R"(
Example:
  warpsmith compare tasks/softmax online.cu two_pass.cu --require measured)";

constexpr const char* retime_examples = R"(
Example:
  warpsmith retime softmax-1 -o fast.cu

The result is a new run, whose times are all measured.)";

std::string quoted(const std::string& argument) {
  constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+,@";
  if (!argument.empty() && argument.find_first_not_of(safe) == std::string::npos) return argument;
  return "'" + replace_all(argument, "'", "'\\''") + "'";
}

template <class T>
CLI::Option* add(CLI::App& command, const char* name, std::optional<T>& to, const char* type, const char* help) {
  return command
      .add_option_function<T>(
          name, [&to](const T& value) { to = value; }, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

CLI::App& add_command(CLI::App& program, Options& options, const char* name, const char* summary,
                      const char* examples = "") {
  CLI::App& command = *program.add_subcommand(name, summary);
  command.footer(examples)->callback([&options, name] { options.command = name; });
  command.add_flag("--json")->description("Print exactly one JSON object on standard output");
  command.add_flag("-q,--quiet", options.quiet, "Show no progress");
  add(command, "--device", options.device, "DEVICE", "auto (default), gpu[:N] or emulator[:NAME]");
  add(command, "--seed", options.seed, "N", "The same seed gives the same cases (default 1)");
  add(command, "-j,--jobs", options.jobs, "N", "Processor cores to use (default: all, up to 8)");
  add(command, "--max-memory", options.max_memory, "SIZE", "Refuse a task that needs more device memory, such as 8G");
  command.add_flag("--rivals", options.rivals, "Time the task's rivals on a GPU. Their code runs with no sandbox");
  add(command, "--require", options.require, "measured", "Exit with 3 rather than give a modelled time");
  return command;
}

void add_task(CLI::App& command, Options& options) {
  const auto repeatable = [&](const char* name, std::vector<std::string>& to, const char* type, const char* help) {
    command.add_option(name, to, help)->type_name(type)->allow_extra_args(false);
  };
  command.add_option("TASK", options.task, "A task's folder or task.toml, or a shipped task's name")
      ->required()
      ->type_name("");
  repeatable("--set", options.sizes, "AXIS=VALUE", "Change that size in every workload");
  repeatable("-I", options.include_folders, "FOLDER", "Look for headers there too");
  repeatable("-D", options.macros, "NAME[=VALUE]", "Define a macro");
}

void add_nvcc(CLI::App& command, Options& options) {
  command.add_flag("--nvcc", options.nvcc, "Build the whole file with nvcc, which is slower");
}

void add_candidate(CLI::App& command, Options& options) {
  add_task(command, options);
  command.add_option("CANDIDATE", options.file, "A .cu file (default: the task's own source)")->type_name("");
  add_nvcc(command, options);
}

void add_output(CLI::App& command, Options& options) {
  command.add_option("-o,--output", options.output, "Where to write the result (default: in the run's folder)")
      ->type_name("OUT.cu");
}

void add_allow_unconfined(CLI::App& command, Options& options) {
  command.add_flag("--allow-unconfined", options.allow_unconfined,
                   "Build and run a model's code even where this machine cannot confine it");
}

void add_replay(CLI::App& command, Options& options) {
  command.add_option("CASE", options.saved_case, "The file that a finding names")->required()->type_name("");
  command.add_option("CANDIDATE", options.file, "A mended .cu file (default: the one that failed)")->type_name("");
}

void add_compare(CLI::App& command, Options& options) {
  add_task(command, options);
  command.add_option("FILES", options.files, "The .cu files")->required()->type_name("");
  add_nvcc(command, options);
}

void add_retime(CLI::App& command, Options& options) {
  command.add_option("RUN", options.run, "As `warpsmith runs` lists it")->required()->type_name("");
  add_output(command, options);
  add_allow_unconfined(command, options);
}

void add_search(CLI::App& command, Options& options) {
  add_task(command, options);
  add_output(command, options);
  add(command, "--model", options.model, "PROVIDER/NAME",
      "none (default), openai/, anthropic/, ollama/, compatible/, command/PROGRAM or mailbox/DIR");
  add(command, "--base-url", options.base_url, "URL", "The provider's address");
  add(command, "--api-key-env", options.api_key_env, "NAME", "The environment variable that holds the key");
  add(command, "--reasoning-effort", options.reasoning_effort, "LEVEL", "Passed to the provider");
  add(command, "--max-output-tokens", options.max_output_tokens, "N", "For each reply");
  add(command, "--strategy", options.strategy, "NAME", "evolve (default) or refine");
  add(command, "--max-candidates", options.max_candidates, "N", "Stop after this many of the coder's proposals");
  add(command, "--max-tunings", options.max_tunings, "N", "Try at most this many settings of the constants");
  add(command, "--max-time", options.max_time, "TIME", "For the whole run, such as 90s or 2h");
  add(command, "--max-cost", options.max_cost, "USD", "Never spend more on the model");
  add_allow_unconfined(command, options);
}

void require_known_command(const CLI::App& program, const std::string& first) {
  std::vector<std::string> known;
  for (const CLI::App* command : program.get_subcommands({})) known.push_back(command->get_name());
  if (!first.starts_with('-') && std::ranges::count(known, first) == 0) {
    throw InputError("unknown command `" + first + "`\nhelp: " + suggestion(first, known));
  }
}

}  // namespace

Options parse_options(const std::vector<std::string>& arguments) {
  Options options{.command_line = "warpsmith"};
  for (const std::string& argument : arguments) options.command_line += " " + quoted(argument);

  CLI::App program("Takes a CUDA file and hands back a faster drop-in one, with evidence.", "warpsmith");
  program.footer(overview_examples)
      ->require_subcommand(1)
      ->set_version_flag("--version", "warpsmith " WARPSMITH_VERSION);
  add_search(add_command(program, options, "optimize", "Search for a faster file, and write the best one verified",
                         optimize_examples),
             options);
  add_candidate(add_command(program, options, "verify", "Judge one file", verify_examples), options);
  add_candidate(
      add_command(program, options, "profile", "Show time, counters, bottleneck and speed of light", profile_examples),
      options);
  add_compare(add_command(program, options, "compare", "Verify and time files side by side", compare_examples),
              options);
  add_retime(add_command(program, options, "retime", "Measure an earlier run's finalists on a GPU", retime_examples),
             options);
  add_replay(add_command(program, options, "replay", "Run a saved failing case again"), options);
  add_command(program, options, "runs", "List past searches");
  add_command(program, options, "doctor", "Say what works on this machine, and how to mend the rest");

  if (arguments.empty()) throw InputError("no command was given\n\n" + program.help());
  require_known_command(program, arguments[0]);
  try {
    program.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    options.text_to_show = program.help();
  } catch (const CLI::CallForVersion& version) {
    options.text_to_show = std::string(version.what()) + "\n";
  } catch (const CLI::ParseError& error) {
    const std::string command = arguments[0].starts_with('-') ? "" : arguments[0] + " ";
    throw InputError(std::string(error.what()) + "\nhelp: see `warpsmith " + command + "--help`");
  }
  return options;
}

}  // namespace warpsmith::cli
