#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

struct TemplateField;
using TemplateFields = std::vector<TemplateField>;

/// A text or a list. A section is shown only if its field is not empty.
struct TemplateField {
  TemplateField(const char* field_name, std::string_view value) : name(field_name), text(value) {}
  TemplateField(const char* field_name, std::vector<TemplateFields> list) : name(field_name), rows(std::move(list)) {}

  const char* name;
  std::string text;
  std::vector<TemplateFields> rows;
};

/// A field that only shows or hides a section.
[[nodiscard]] inline TemplateField switch_field(const char* name, bool on) { return {name, on ? "yes" : ""}; }

/// As a block of Markdown, in a fence that nothing inside can close.
[[nodiscard]] std::string fenced(std::string_view tag, std::string_view text);

/// With U+FFFD for bytes that are not UTF-8.
[[nodiscard]] std::string valid_utf8(const std::string& text);

/// Fills a shipped mustache file, such as "prompts/coder.md", or the user's own. In an .html file, text is escaped and
/// made valid UTF-8. Throws InputError for a broken template.
[[nodiscard]] std::string fill_template(std::string_view name, const TemplateFields& fields);

}  // namespace warpsmith
