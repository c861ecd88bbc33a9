#include "src/cli/flags.hpp"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>

#include "agents/decimal_comma.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "src/files/typed_values.hpp"

namespace warpsmith::cli {
namespace {

/// CLI11 would read 010 as 8, -1 as the largest seed, and an empty text as 0.
template <class Number>
Number number_for_flag(const std::string& flag, const std::string& typed) {
  // Counts are added up later, which must not overflow.
  constexpr Number largest = std::is_same_v<Number, std::uint64_t> ? std::numeric_limits<Number>::max() : 1'000'000'000;
  const std::string text = agents::with_decimal_point(trim(typed));
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size() && !text.starts_with('-') && number <= largest) {
    return number;
  }
  throw InputError(fmt::format("{} takes {} from 0 to {}, not `{}`", flag,
                               std::is_integral_v<Number> ? "a whole number" : "a number, such as 2.50,",
                               static_cast<std::uint64_t>(largest), typed));
}

std::string with_home_expanded(const std::string& text) { return expand_home(text); }

}  // namespace

Flags Flags::section(const char* heading, std::vector<std::string>* typed) const {
  Flags flags(command_);
  flags.heading_ = heading;
  flags.typed_ = typed;
  return flags;
}

void Flags::add_to_section(CLI::Option& option) const {
  if (heading_ != nullptr) option.group(heading_);
  if (typed_ == nullptr) return;
  option.each(
      [typed = typed_, &option](const std::string& value) { typed->push_back(option.get_name() + "=" + value); });
}

void Flags::argument(const char* name, std::string& to, const std::string& help) {
  optional_argument(name, to, help);
  command_.get_option(name)->required();
}

void Flags::optional_argument(const char* name, std::string& to, const std::string& help) {
  option(name, to, "", help);
}

void Flags::arguments(const char* name, std::vector<std::string>& to, const std::string& help) {
  optional_arguments(name, to, help);
  command_.get_option(name)->required();
}

void Flags::optional_arguments(const char* name, std::vector<std::string>& to, const std::string& help) {
  command_.add_option(name, to, help)->type_name("")->transform(with_home_expanded);
}

void Flags::action(std::string& to, const std::vector<std::string>& choices) {
  const auto store = [&to, choices, command = command_.get_name()](const std::string& typed) {
    to = lower_case(typed);
    if (std::ranges::count(choices, to) > 0) return;
    throw InputError(fmt::format("there is no `{} {}`\nhelp: {}", command, typed, suggestion(to, choices)));
  };
  command_.add_option_function<std::string>("ACTION", store, "What to do")->type_name(join(choices, "|"))->required();
}

void Flags::flag(const char* name, bool& to, const std::string& help) {
  add_to_section(*command_.add_flag(name, to, help));
}

void Flags::option(const char* name, std::string& to, const std::string& type, const std::string& help) {
  add_to_section(*command_.add_option(name, to, help)->type_name(type)->transform(with_home_expanded));
}

void Flags::repeatable(const char* name, std::vector<std::string>& to, const std::string& type,
                       const std::string& help) {
  add_to_section(
      *command_.add_option(name, to, help)->type_name(type)->allow_extra_args(false)->transform(with_home_expanded));
}

template <class T>
void Flags::option(const char* name, std::optional<T>& to, const std::string& type, const std::string& help) {
  const std::string_view names = name;
  const auto store = [&to, flag = std::string(names.substr(names.rfind(',') + 1))](const std::string& typed) {
    if constexpr (std::is_arithmetic_v<T>) {
      to = number_for_flag<T>(flag, typed);
    } else {
      to = typed;
    }
  };
  add_to_section(*command_.add_option_function<std::string>(name, store, help)
                      ->type_name(type)
                      ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast));
}

template void Flags::option(const char*, std::optional<std::string>&, const std::string&, const std::string&);
template void Flags::option(const char*, std::optional<int>&, const std::string&, const std::string&);
template void Flags::option(const char*, std::optional<std::uint64_t>&, const std::string&, const std::string&);
template void Flags::option(const char*, std::optional<double>&, const std::string&, const std::string&);

}  // namespace warpsmith::cli
