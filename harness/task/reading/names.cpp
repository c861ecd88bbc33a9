#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"
#include "harness/task/limits.hpp"
#include "harness/task/reading/reading.hpp"

namespace warpsmith::task_keys {
namespace {

constexpr std::array naming_sections{"axes", "tensors", "scalars", "matrices"};

/// The words of the texts within `value` that could be variables, and so are not called, qualified or members.
void add_variables(const TomlValue& value, std::set<std::string>& words) {
  if (value.is_table() || value.is_array()) {
    for (const TomlValue& each : value.is_table() ? value.entries() : value.elements()) add_variables(each, words);
  }
  if (!value.is_text()) return;
  const std::vector<Token> tokens = tokenize(value.text());
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool is_other = (i + 1 < tokens.size() && (tokens[i + 1] == "(" || tokens[i + 1] == "::")) ||
                          (i > 0 && (tokens[i - 1] == "." || tokens[i - 1] == "::"));
    if (tokens[i].kind == Token::Kind::word && !is_other) words.emplace(tokens[i].text);
  }
}

/// A key that nothing uses as it is spelled takes the one other letter case in which the task uses it.
void find_spellings(Reading& reading, const std::set<std::string>& keys) {
  std::set<std::string> used;
  for (const char* key : {"call", "setup", "prepare", "axes", "tensors", "scalars", "matrices"}) {
    if (const TomlValue* value = reading.root.find(key)) add_variables(*value, used);
  }
  std::multimap<std::string, std::string> undeclared;
  for (const std::string& word : used) {
    if (!keys.contains(word)) undeclared.emplace(lower_case(word), word);
  }
  for (const std::string& key : keys) {
    if (used.contains(key) || undeclared.count(lower_case(key)) != 1) continue;
    reading.spellings[key] = undeclared.extract(lower_case(key)).mapped();
  }
}

}  // namespace

void read_names(Reading& reading) {
  std::set<std::string> keys{"stream"};
  for (const char* section : naming_sections) {
    for (const TomlValue& entry : reading.entries(section)) {
      const std::string& name = entry.key();
      if (!is_cpp_name(name)) {
        entry.fail(fmt::format("`{}` is not a C++ name", name), "use letters, digits and underscores");
      }
      if (!keys.insert(name).second) entry.fail(fmt::format("`{}` is taken", name), "rename this one");
      if (keys.size() > max_task_names + 1) {
        entry.fail(fmt::format("the task has more than the limit of {} axes, tensors and scalars", max_task_names),
                   "join tensors of one shape into one, or split the task");
      }
    }
  }
  if (const std::span<const TomlValue> axes = reading.entries("axes"); axes.size() > max_task_axes) {
    axes[max_task_axes].fail(fmt::format("the task has more than the limit of {} axes", max_task_axes),
                             "write the sizes that never change as numbers");
  }
  find_spellings(reading, keys);
}

const std::string& Reading::name_of(const TomlValue& entry) const {
  const auto other = spellings.find(entry.key());
  return other != spellings.end() ? other->second : entry.key();
}

}  // namespace warpsmith::task_keys
