#include "src/cli/command_line.hpp"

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

Action printing(std::string text) {
  return [text = std::move(text)](const Invocation&) {
    std::fputs(text.c_str(), stdout);
    return Exit::done;
  };
}

}  // namespace

void Flags::argument(const char* name, std::string& to, const char* help) {
  command_.add_option(name, to, help)->required()->type_name("");
}

void Flags::optional_argument(const char* name, std::string& to, const char* help) { option(name, to, "", help); }

void Flags::arguments(const char* name, std::vector<std::string>& to, const char* help) {
  command_.add_option(name, to, help)->required()->type_name("");
}

void Flags::flag(const char* name, bool& to, const char* help) { command_.add_flag(name, to, help); }

void Flags::option(const char* name, std::string& to, const char* type, const char* help) {
  command_.add_option(name, to, help)->type_name(type);
}

void Flags::repeatable(const char* name, std::vector<std::string>& to, const char* type, const char* help) {
  command_.add_option(name, to, help)->type_name(type)->allow_extra_args(false);
}

template <class T>
void Flags::option(const char* name, std::optional<T>& to, const char* type, const char* help) {
  const auto store = [&to](const T& value) { to = value; };
  command_.add_option_function<T>(name, store, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
}

template void Flags::option(const char*, std::optional<std::string>&, const char*, const char*);
template void Flags::option(const char*, std::optional<int>&, const char*, const char*);
template void Flags::option(const char*, std::optional<std::uint64_t>&, const char*, const char*);
template void Flags::option(const char*, std::optional<double>&, const char*, const char*);

Action parse_command_line(const std::vector<std::string>& arguments, Options& options) {
  options.command_line = "warpsmith";
  for (const std::string& argument : arguments) options.command_line += " " + quoted(argument);

  CLI::App program("Takes a CUDA file and hands back a faster drop-in one, with evidence.", "warpsmith");
  program.footer(overview_examples)
      ->require_subcommand(1)
      ->set_version_flag("--version", "warpsmith " WARPSMITH_VERSION);
  Action chosen;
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
  require_known_command(program, arguments[0]);
  try {
    program.parse(std::vector(arguments.rbegin(), arguments.rend()));
  } catch (const CLI::CallForHelp&) {
    return printing(program.help());
  } catch (const CLI::CallForVersion& version) {
    return printing(std::string(version.what()) + "\n");
  } catch (const CLI::ParseError& error) {
    const std::string command = arguments[0].starts_with('-') ? "" : arguments[0] + " ";
    throw InputError(std::string(error.what()) + "\nhelp: see `warpsmith " + command + "--help`");
  }
  return chosen;
}

}  // namespace warpsmith::cli
