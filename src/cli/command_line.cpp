#include "src/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/cli/completions.hpp"
#include "src/cli/man_page.hpp"

namespace warpsmith::cli {
namespace {

constexpr const char* overview_examples = R"(
Examples:
  warpsmith optimize softmax                  tune a shipped task; needs no GPU or key
  warpsmith optimize my_task --model anthropic/claude-sonnet-5-6 --max-cost 2.50
  warpsmith verify my_task rewritten.cu
  warpsmith profile my_task --device emulator:a100
  warpsmith doctor                            say what works on this machine
  warpsmith verify --help                     each command has its own help

Exit status: 0 done or correct, 1 the kernel failed, 2 bad usage or input,
3 could not judge or go on, 130 interrupted.)";

std::string quoted(const std::string& argument) {
  constexpr std::string_view safe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_./:=+,@";
  if (!argument.empty() && argument.find_first_not_of(safe) == std::string::npos) return argument;
  return "'" + replace_all(argument, "'", "'\\''") + "'";
}

void require_known_command(const CLI::App& program, const std::string& first) {
  std::vector<std::string> known;
  for (const CLI::App* command : program.get_subcommands({})) known.push_back(command->get_name());
  if (!first.starts_with('-') && std::ranges::count(known, first) == 0) {
    throw InputError("unknown command `" + first + "`\nhelp: " + suggestion(first, known));
  }
}

/// With `help` and `version` as the flags that they stand for, and the command in lower case.
std::vector<std::string> in_usual_form(std::vector<std::string> arguments) {
  if (!arguments[0].starts_with('-')) arguments[0] = lower_case(arguments[0]);
  if (arguments[0] == "version") arguments[0] = "--version";
  if (arguments[0] == "help") {
    arguments.erase(arguments.begin());
    arguments.emplace_back("--help");
  }
  return arguments;
}

[[noreturn]] void explain_bad_usage(const CLI::App& program, const CLI::ParseError& error) {
  const std::vector<CLI::App*> named = program.get_subcommands();
  const CLI::App& command = named.empty() ? program : *named[0];
  const std::string see = "see `warpsmith " + (named.empty() ? "" : command.get_name() + " ") + "--help`";
  std::vector<std::string> known;
  for (const Parameter& parameter : usage_of(command).parameters) {
    if (!parameter.is_positional) known.push_back(parameter.names.back());
  }
  for (const std::string& extra : command.remaining()) {
    if (!extra.starts_with("--") || extra == "--") continue;
    const std::string flag = extra.substr(0, extra.find('='));
    throw InputError("unknown flag `" + flag + "`; " + suggestion(flag, known) + "\nhelp: " + see);
  }
  throw InputError(std::string(error.what()) + "\nhelp: " + see);
}

/// With --json, it prints `value` under `key`.
Action printing(const char* key, const std::string& value, const std::string& text) {
  return [=](const Invocation& invocation) {
    invocation.console.result({{"format", 1}, {key, value}}, text);
    return Exit::done;
  };
}

Action printing(const char* key, const std::string& text) { return printing(key, text, text); }

}  // namespace

Action parse_command_line(const std::vector<std::string>& arguments, Options& options) {
  options.command_line = "warpsmith";
  for (const std::string& argument : arguments) options.command_line += " " + quoted(argument);

  CLI::App program("Takes a CUDA file and hands back a faster drop-in one, with evidence.", "warpsmith");
  program.footer(overview_examples)->require_subcommand(0, 1);
  Action chosen;
  program.add_flag("--json")->description("Print exactly one JSON object on standard output");
  program.set_version_flag("--version", WARPSMITH_VERSION, "Print the version");
  program
      .add_option_function<std::string>(
          "--completions", [&](const std::string& shell) { chosen = printing("script", completion_script(shell)); },
          "Print the script that completes commands and flags in that shell")
      ->type_name("bash|zsh|fish");
  program.add_flag_callback(
      "--man-page", [&] { chosen = printing("man_page", man_page(usage_of(program))); }, "Print the man page, in roff");
  std::vector<Action> actions;  // They own variables that the flags fill.
  actions.reserve(commands.size());
  for (const Command* command : commands) {
    CLI::App& subcommand = *program.add_subcommand(command->name, command->summary);
    subcommand.add_flag("--json")->description("Print exactly one JSON object on standard output");
    Flags flags(subcommand);
    declare_common(flags, options);
    const Action& action = actions.emplace_back(command->declare(flags, options));
    subcommand.footer(command->examples)->callback([&chosen, &action] { chosen = action; });
  }

  if (arguments.empty()) throw InputError("no command was given\n\n" + program.help());
  // The shells' scripts ask this, with words that are not yet a command line.
  if (arguments[0] == "--complete") {
    std::fputs(completions(usage_of(program), std::span(arguments).subspan(1)).c_str(), stdout);
    return [](const Invocation&) { return Exit::done; };
  }
  const std::vector<std::string> words = in_usual_form(arguments);
  require_known_command(program, words[0]);
  try {
    program.parse(std::vector(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return printing("help", program.help());
  } catch (const CLI::CallForVersion&) {
    return printing("version", WARPSMITH_VERSION, "warpsmith " WARPSMITH_VERSION "\n");
  } catch (const CLI::ParseError& error) {
    explain_bad_usage(program, error);
  }
  if (!chosen) throw InputError("no command was given\nhelp: see `warpsmith --help`");
  return chosen;
}

}  // namespace warpsmith::cli
