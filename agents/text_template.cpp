#include "agents/text_template.hpp"

#include <algorithm>
#include <kainjow/mustache.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/json_fwd.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

namespace mustache = kainjow::mustache;

constexpr std::size_t largest_template_bytes = 1 << 20;

std::string read_template(const Path& file) {
  return as_utf8(
      plain_text(read_text(file, largest_template_bytes, "shorten it, or remove it to use the shipped one")));
}

mustache::data to_data(const TemplateFields& fields) {
  mustache::data object;
  for (const TemplateField& field : fields) {
    if (field.rows.empty()) {
      object.set(field.name, field.text.empty() ? mustache::data(false) : mustache::data(field.text));
      continue;
    }
    mustache::data list(mustache::data::type::list);
    for (const TemplateFields& row : field.rows) list.push_back(to_data(row));
    object.set(field.name, list);
  }
  return object;
}

/// Gives `{{> templates/head.html}}` the shipped file of that name, or the user's own.
class PartsFromFiles : public mustache::context<std::string> {
 public:
  using context::context;

  [[nodiscard]] const mustache::data* get_partial(const std::string& name) const override {
    const mustache::partial text([name] { return read_template(resource(name)); });
    return &parts_.try_emplace(name, text).first->second;
  }

 private:
  mutable std::map<std::string, mustache::data> parts_;
};

std::string as_html(const std::string& text) { return mustache::html_escape(valid_utf8(text)); }

std::string as_it_is(const std::string& text) { return text; }

}  // namespace

std::string fenced(std::string_view tag, std::string_view text) {
  std::string fence = "```";
  while (contains(text, fence)) fence += '`';
  return fence + std::string(tag) + "\n" + std::string(text) + (text.ends_with('\n') ? "" : "\n") + fence;
}

std::string valid_utf8(const std::string& text) {
  const bool is_ascii = std::ranges::none_of(text, [](char byte) { return (byte & 0x80) != 0; });
  return is_ascii ? text : Json::parse(json_text(text)).get<std::string>();
}

std::string fill_template(std::string_view name, const TemplateFields& fields) {
  const Path file = resource(name);
  mustache::mustache form(read_template(file));
  if (!form.is_valid()) {
    throw InputError(file.string() + " is not a valid mustache template: " + form.error_message() +
                     "\nhelp: mend it, or remove it to use the shipped one");
  }
  form.set_custom_escape(name.ends_with(".html") ? as_html : as_it_is);
  const mustache::data data = to_data(fields);
  PartsFromFiles context(&data);
  std::string filled = form.render(context);
  if (!form.is_valid()) throw InputError("a part of " + file.string() + " is not valid: " + form.error_message());
  return filled;
}

}  // namespace warpsmith
