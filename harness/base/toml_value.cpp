#include "harness/base/toml_value.hpp"

#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/base/toml_text.hpp"

namespace warpsmith {

/// Copies toml++'s tree into ours, which keeps its large header out of every other file.
class TomlConverter {
 public:
  TomlConverter(std::string_view text, std::string file_name)
      : lines_(split_lines(text)), file_name_(std::move(file_name)) {}

  [[nodiscard]] std::string place(toml::source_position at) const {
    if (at.line == 0 || at.line > lines_.size()) return file_name_;
    constexpr std::size_t longest = 160;
    if (at.column > longest) return fmt::format("{}:{}:{}", file_name_, at.line, at.column);
    const std::string number = std::to_string(at.line);
    return fmt::format("{}:{}:{}\n  {} | {}\n  {:{}} | {:>{}}", file_name_, at.line, at.column, number,
                       lines_[at.line - 1].substr(0, longest), "", number.size(), "^",
                       std::max<std::size_t>(at.column, 1));
  }

  [[nodiscard]] std::string place(std::string_view text_before) const {
    return place(
        toml::source_position{static_cast<toml::source_index>(std::ranges::count(text_before, '\n') + 1),
                              static_cast<toml::source_index>(text_before.size() - (text_before.rfind('\n') + 1) + 1)});
  }

  /// For the slips that the parser's own words do not explain.
  [[nodiscard]] std::string_view help_for(toml::source_position at) const {
    const std::string_view line = at.line == 0 || at.line > lines_.size() ? "" : lines_[at.line - 1];
    if (contains(line, "\u201C") || contains(line, "\u201D") || contains(line, "\u2018") || contains(line, "\u2019"))
      return "\nhelp: use straight quotes, not curly ones";
    return contains(line, "\\") ? "\nhelp: within double quotes a backslash starts an escape; write / in a path" : "";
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
      value.children_.reserve(array->size());
      // Each holds a copy of the key, which may be as long as the file.
      for (const toml::node& child : *array)
        value.children_.push_back(convert(child, key.substr(0, 100), place(child.source().begin)));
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

TomlValue TomlValue::read(const Path& file) {
  return parse(read_text(file, max_toml_bytes, "check that it is the file you meant"), file.string());
}

TomlValue TomlValue::parse(std::string_view text, const std::string& file_name) {
  const std::string plain = as_utf8(plain_text(text));
  require_text(plain, file_name);
  const TomlConverter converter(plain, file_name);
  const auto [mended, too_deep_at] = prepare_toml(plain);
  if (too_deep_at) {
    throw InputError(fmt::format("keys or lists nest deeper than the limit of {}\n  {}\nhelp: flatten them",
                                 max_toml_depth, converter.place(std::string_view(plain).substr(0, *too_deep_at))));
  }
  try {
    return converter.convert(toml::parse(mended), "", file_name);
  } catch (const toml::parse_error& error) {
    const toml::source_position at = error.source().begin;
    throw InputError(
        fmt::format("not valid TOML: {}\n  {}{}", error.description(), converter.place(at), converter.help_for(at)));
  }
}

const std::string& TomlValue::text() const {
  if (!is_text()) fail_kind("text in quotes");
  return std::get<std::string>(scalar_);
}

std::int64_t TomlValue::integer() const {
  if (is_integer()) return std::get<std::int64_t>(scalar_);
  // As in `max = 1e6`.
  const double* real = std::get_if<double>(&scalar_);
  if (real == nullptr || !(std::abs(*real) < 0x1p53) || *real != std::floor(*real)) fail_kind("a whole number");
  return static_cast<std::int64_t>(*real);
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
  const std::string wanted = lower_case(key);
  const TomlValue* found = nullptr;
  for (const TomlValue& entry : entries()) {
    if (entry.key_.size() != wanted.size() || lower_case(entry.key_) != wanted) continue;
    if (found != nullptr) entry.fail(fmt::format("`{}` is given twice", key), "remove one, or spell both alike");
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
  std::set<std::string> known;
  for (const std::string& key : keys) known.insert(lower_case(key));
  for (const TomlValue& entry : entries()) {
    if (!known.contains(lower_case(entry.key_))) {
      entry.fail(fmt::format("unknown key `{}`", entry.key_.substr(0, 100)), suggestion(entry.key_, keys));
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
