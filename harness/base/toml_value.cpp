#include "harness/base/toml_value.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {

/// Copies toml++'s tree into ours, which keeps its large header out of every other file.
class TomlConverter {
 public:
  TomlConverter(std::string_view text, std::string file_name)
      : lines_(split_lines(text)), file_name_(std::move(file_name)) {}

  [[nodiscard]] std::string place(toml::source_position at) const {
    if (at.line == 0 || at.line > lines_.size()) return file_name_;
    constexpr std::size_t longest = 160;
    const std::string number = std::to_string(at.line);
    return fmt::format("{}:{}:{}\n  {} | {}\n  {:{}} | {:>{}}", file_name_, at.line, at.column, number,
                       lines_[at.line - 1].substr(0, longest), "", number.size(), "^",
                       std::clamp<std::size_t>(at.column, 1, longest));
  }

  [[nodiscard]] TomlValue convert(const toml::node& node, std::string_view key, std::string where) const {
    TomlValue value;
    value.key_ = key;
    value.place_ = std::move(where);
    if (const toml::table* table = node.as_table()) {
      value.kind_ = TomlValue::Kind::table;
      std::vector<const toml::key*> keys;
      for (const auto& [name, child] : *table) keys.push_back(&name);
      std::ranges::sort(keys, [](auto* a, auto* b) { return a->source().begin < b->source().begin; });
      for (const toml::key* name : keys) {
        value.children_.push_back(convert(*table->get(*name), name->str(), place(name->source().begin)));
      }
    } else if (const toml::array* array = node.as_array()) {
      value.kind_ = TomlValue::Kind::array;
      for (const toml::node& child : *array)
        value.children_.push_back(convert(child, key, place(child.source().begin)));
    } else if (node.is_string()) {
      value.scalar_ = node.as_string()->get();
    } else if (node.is_integer()) {
      value.scalar_ = node.as_integer()->get();
    } else if (node.is_floating_point()) {
      value.scalar_ = node.as_floating_point()->get();
    } else if (node.is_boolean()) {
      value.scalar_ = node.as_boolean()->get();
    }
    return value;
  }

 private:
  std::vector<std::string_view> lines_;
  std::string file_name_;
};

TomlValue TomlValue::read(const Path& file) { return parse(read_file(file, 1 << 20), file.string()); }

TomlValue TomlValue::parse(std::string_view text, const std::string& file_name) {
  if (contains(text, std::string_view("\0", 1))) {
    throw InputError(file_name + " is not UTF-8 text; if it is UTF-16, save it as UTF-8");
  }
  const std::string plain = plain_text(text);
  const TomlConverter converter(plain, file_name);
  try {
    return converter.convert(toml::parse(plain), "", file_name);
  } catch (const toml::parse_error& error) {
    throw InputError(
        fmt::format("not valid TOML: {}\n  {}", error.description(), converter.place(error.source().begin)));
  }
}

const std::string& TomlValue::text() const {
  if (!is_text()) fail_kind("text in quotes");
  return std::get<std::string>(scalar_);
}

std::int64_t TomlValue::integer() const {
  if (!is_integer()) fail_kind("a whole number");
  return std::get<std::int64_t>(scalar_);
}

double TomlValue::number() const {
  if (is_integer()) return static_cast<double>(integer());
  if (!std::holds_alternative<double>(scalar_)) fail_kind("a number");
  return std::get<double>(scalar_);
}

bool TomlValue::boolean() const {
  if (!is_boolean()) fail_kind("true or false");
  return std::get<bool>(scalar_);
}

const std::vector<TomlValue>& TomlValue::elements() const {
  if (!is_array()) fail_kind("a list, in [ ]");
  return children_;
}

const std::vector<TomlValue>& TomlValue::entries() const {
  if (!is_table()) fail_kind("a table, such as { key = value }");
  return children_;
}

const TomlValue* TomlValue::find(std::string_view key) const {
  const TomlValue* found = nullptr;
  for (const TomlValue& entry : entries()) {
    if (lower_case(entry.key_) != lower_case(key)) continue;
    if (found != nullptr) entry.fail(fmt::format("`{}` is given twice", key), "remove one of them");
    found = &entry;
  }
  return found;
}

const TomlValue& TomlValue::at(std::string_view key) const {
  const TomlValue* found = find(key);
  if (found == nullptr) fail(fmt::format("`{}` is missing", key), fmt::format("add `{} = ...`", key));
  return *found;
}

void TomlValue::allow_only(const std::vector<std::string>& keys) const {
  for (const TomlValue& entry : entries()) {
    const auto same = [&](const std::string& key) { return lower_case(key) == lower_case(entry.key_); };
    if (std::ranges::none_of(keys, same)) {
      entry.fail(fmt::format("unknown key `{}`", entry.key_), suggestion(entry.key_, keys));
    }
  }
}

void TomlValue::check_format(int newest) const {
  const TomlValue* format = find("format");
  if (format != nullptr && (format->integer() < 1 || format->integer() > newest)) {
    format->fail(fmt::format("format {} is not one that this warpsmith reads", format->integer()),
                 fmt::format("upgrade warpsmith, or write `format = {}`", newest));
  }
}

void TomlValue::fail(const std::string& problem, const std::string& help) const {
  throw InputError(fmt::format("{}\n  {}{}{}", problem, place_, help.empty() ? "" : "\nhelp: ", help));
}

void TomlValue::fail_kind(std::string_view wanted) const { fail(fmt::format("`{}` must be {}", key_, wanted)); }

}  // namespace warpsmith
