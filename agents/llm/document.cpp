#include "agents/llm/document.hpp"

#include <nlohmann/json.hpp>

#include "agents/text_template.hpp"
#include "harness/base/json_bounds.hpp"

namespace warpsmith::llm {
namespace {

Json::json_pointer pointer(const std::string& path) { return Json::json_pointer("/" + path); }

/// A real reply has about a hundred values. Reading an object takes the square of its number of keys.
constexpr JsonBounds reply_bounds{.values = 5000};

}  // namespace

Document::Document() : root_(std::make_shared<Json>(Json::object())) {}

std::optional<Document> Document::parse(std::string_view text) {
  const std::size_t start = text.find_first_not_of("\xEF\xBB\xBF \t\r\n");
  if (start == std::string_view::npos || (text[start] != '{' && text[start] != '[')) return std::nullopt;
  if (const auto excess = json_excess(text, reply_bounds)) throw TooComplex("the reply's JSON " + *excess);
  Document document;
  *document.root_ = Json::parse(text, nullptr, false);
  if (document.root_->is_discarded()) *document.root_ = Json::parse(valid_utf8(std::string(text)), nullptr, false);
  return document.root_->is_structured() ? std::optional(document) : std::nullopt;
}

const Json* Document::find(const std::string& path) const {
  const Json::json_pointer at = pointer(path);
  return root_->contains(at) && !root_->at(at).is_null() ? &root_->at(at) : nullptr;
}

bool Document::has(const std::string& path) const { return find(path) != nullptr; }

std::string Document::text(const std::string& path) const {
  const Json* value = find(path);
  return value != nullptr && value->is_string() ? value->get<std::string>() : "";
}

std::optional<double> Document::amount(const std::string& path) const {
  const Json* value = find(path);
  if (value == nullptr || !value->is_number()) return std::nullopt;
  const double number = value->get<double>();
  return number >= 0 && number < 1e15 ? std::optional(number) : std::nullopt;
}

std::optional<std::int64_t> Document::count(const std::string& path) const {
  const std::optional<double> number = amount(path);
  return number ? std::optional(static_cast<std::int64_t>(*number)) : std::nullopt;
}

std::vector<std::string> Document::elements(const std::string& path) const {
  const Json* list = find(path);
  std::vector<std::string> paths(list != nullptr && list->is_array() ? list->size() : 0);
  for (std::size_t i = 0; i < paths.size(); ++i) paths[i] = path + "/" + std::to_string(i);
  return paths;
}

std::string Document::content(const std::string& path) const {
  std::string joined = text(path);
  for (const std::string& block : elements(path)) {
    if (text(block + "/type") == "text") joined += text(block + "/text");
  }
  return joined;
}

void Document::set_text(const std::string& path, const std::string& value) { (*root_)[pointer(path)] = value; }
void Document::set_count(const std::string& path, std::int64_t value) { (*root_)[pointer(path)] = value; }
void Document::set_flag(const std::string& path, bool value) { (*root_)[pointer(path)] = value; }

std::string Document::serialized() const { return json_text(*root_); }
std::string Document::serialized(const std::string& path) const { return has(path) ? json_text(*find(path)) : ""; }

}  // namespace warpsmith::llm
