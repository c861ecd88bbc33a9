#include "harness/task/reading/reading.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/tokens.hpp"

namespace warpsmith::task_keys {

std::span<const TomlValue> Reading::entries(std::string_view section) const {
  const TomlValue* table = root.find(section);
  return table != nullptr ? std::span(table->entries()) : std::span<const TomlValue>();
}

void Reading::check(const TomlValue& place, std::function<void(const Axes&)> run, Shapes shapes) {
  checks.push_back({&place, shapes, std::move(run)});
}

Expression Reading::expression(const TomlValue& value) {
  Expression read{value.is_text() ? value.text() : std::to_string(value.integer())};
  check(value, [read](const Axes& axes) { static_cast<void>(read.value(axes)); });
  return read;
}

std::size_t Reading::tensor_named(const TomlValue& value) const {
  std::vector<std::string> names;
  names.reserve(task.tensors.size());
  for (const Tensor& tensor : task.tensors) names.push_back(tensor.name);
  const auto found = std::ranges::find(names, trim(value.text()));
  if (found == names.end()) {
    value.fail(fmt::format("[tensors] has no `{}`", value.text()), suggestion(value.text(), names));
  }
  return found - names.begin();
}

std::size_t choice_of(const TomlValue& value, const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, lower_case(trim(value.text())));
  if (found == choices.end()) {
    value.fail(fmt::format("unknown {} \"{}\"", value.key(), value.text()), suggestion(value.text(), choices));
  }
  return found - choices.begin();
}

std::vector<TomlValue> list_of(const TomlValue& value) {
  return value.is_text() ? std::vector{value} : value.elements();
}

bool is_cpp_name(const std::string& name) {
  const std::vector<Token> tokens = tokenize(name);
  return tokens.size() == 1 && tokens[0].kind == Token::Kind::word && tokens[0] == name;
}

std::string bracketed(const Expression& part) {
  return tokenize(part.text).size() == 1 ? part.text : "(" + part.text + ")";
}

}  // namespace warpsmith::task_keys
