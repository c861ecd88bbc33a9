#include "src/cli/usage.hpp"

#include <CLI/CLI.hpp>

namespace warpsmith::cli {
namespace {

Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{.type = option.get_items_expected_max() == 0 ? "" : option.get_type_name(),
                      .help = option.get_description(),
                      .section = option.get_group(),
                      .is_positional = option.get_positional(),
                      .is_required = option.get_required(),
                      .repeats = option.get_items_expected_max() > 1};
  for (const std::string& name : option.get_snames()) parameter.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.names.push_back("--" + name);
  if (parameter.is_positional) {
    parameter.names = {option.get_name(true)};
    if (parameter.type.empty()) parameter.type = parameter.names[0];
  }
  return parameter;
}

}  // namespace

Usage usage_of(const CLI::App& command) {
  Usage usage{command.get_name(), command.get_description(), command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    // CLI11 hides what is in no group.
    if (!option->get_group().empty()) usage.parameters.push_back(parameter_of(*option));
  }
  for (const CLI::App* subcommand : command.get_subcommands({})) usage.commands.push_back(usage_of(*subcommand));
  return usage;
}

}  // namespace warpsmith::cli
