#include "src/cli/completions.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/measure/device_spec.hpp"
#include "harness/task/task_file.hpp"
#include "src/files/data_layout.hpp"

namespace warpsmith::cli {
namespace {

/// The answer to a shell, with only the values that start as the word does.
class Offer {
 public:
  explicit Offer(std::string typed) : typed_(std::move(typed)) {}

  void add(const std::string& value, const std::string& help = "") {
    if (value.starts_with(typed_)) lines_ += value + (help.empty() ? "" : "\t" + replace_all(help, "\n", " ")) + "\n";
  }

  /// `lead` is what the word has before the value, such as "--device=".
  void add_values(const Parameter& parameter, const std::string& lead = "") {
    std::istringstream alternatives(parameter.type);
    for (std::string type; std::getline(alternatives, type, '|');) {
      for (const std::string& value : values_named(type)) add(lead + value);
      has_files_ = has_files_ || is_path(type);
    }
  }

  [[nodiscard]] std::string text() const { return (has_files_ ? "files\n" : "words\n") + lines_; }

 private:
  static bool is_path(const std::string& type) {
    constexpr std::array signs{"FILE", "PATH", "DIR", "FOLDER", "OUT", "TASK", "CANDIDATE", "CASE"};
    return std::ranges::any_of(signs, [&](const char* sign) { return contains(type, sign); });
  }

  static std::vector<std::string> values_named(const std::string& type) {
    if (type == lower_case(type)) return {type};
    if (type == "TASK") return shipped_task_names();
    std::vector<std::string> values;
    if (type == "DEVICE") {
      values = {"auto", "gpu", "emulator"};
      for (const std::string& name : device_spec_names()) values.push_back("emulator:" + name);
    } else if (type == "RUN") {
      // By their folders, since a key press must not create, upgrade or wait for the knowledge base.
      std::error_code none;
      for (const auto& entry : std::filesystem::directory_iterator(runs_folder(), none)) {
        values.push_back(entry.path().filename());
      }
    }
    return values;
  }

  std::string typed_;
  std::string lines_;
  bool has_files_ = false;
};

/// Null unless `word` is a flag that takes a value.
const Parameter* flag_with_value(const Usage& command, const std::string& word) {
  for (const Parameter& parameter : command.parameters) {
    if (!parameter.is_positional && !parameter.type.empty() && std::ranges::count(parameter.names, word) > 0) {
      return &parameter;
    }
  }
  return nullptr;
}

/// Null if the command takes no more.
const Parameter* positional_after(const Usage& command, int given) {
  for (const Parameter& parameter : command.parameters) {
    if (parameter.is_positional && (given-- == 0 || parameter.repeats)) return &parameter;
  }
  return nullptr;
}

/// Where the words before the last have led.
struct Position {
  const Usage* command;
  const Parameter* awaiting_value = nullptr;
  int positionals = 0;

  void pass(const std::string& word) {
    if (std::exchange(awaiting_value, nullptr) != nullptr) return;
    if (word.starts_with('-')) {
      awaiting_value = flag_with_value(*command, word);
    } else if (const auto named = std::ranges::find(command->commands, word, &Usage::name);
               named != command->commands.end()) {
      command = &*named;
    } else {
      ++positionals;
    }
  }
};

}  // namespace

std::string completion_script(const std::string& shell) {
  const std::vector<std::string> shells{"bash", "zsh", "fish"};
  if (std::ranges::count(shells, shell) == 0) {
    throw InputError("there are no completions for `" + shell + "`\nhelp: " + suggestion(shell, shells));
  }
  return read_file(shipped_folder() / "shells" / ("warpsmith." + shell));
}

std::string completions(const Usage& program, std::span<const std::string> words) {
  Position position{&program};
  for (std::size_t i = 0; i + 1 < words.size(); ++i) position.pass(words[i]);
  const Usage& command = *position.command;
  const std::string last = words.empty() ? "" : words.back();
  const std::string before_equals = last.substr(0, last.find('='));

  Offer offer(last);
  if (position.awaiting_value != nullptr) {
    offer.add_values(*position.awaiting_value);
  } else if (const Parameter* flag = flag_with_value(command, before_equals); flag != nullptr && contains(last, "=")) {
    offer.add_values(*flag, before_equals + "=");
  } else if (last.starts_with('-')) {
    for (const Parameter& parameter : command.parameters) offer.add(parameter.names.back(), parameter.help);
  } else if (const Parameter* positional = positional_after(command, position.positionals)) {
    offer.add_values(*positional);
  } else if (position.positionals == 0) {
    for (const Usage& each : command.commands) offer.add(each.name, each.summary);
  }
  return offer.text();
}

}  // namespace warpsmith::cli
