#include "agents/llm/document.hpp"

#include <nlohmann/json.hpp>

namespace warpsmith::llm {
namespace {

Json::json_pointer pointer(const std::string& path) { return Json::json_pointer("/" + path); }

Json parse_or_discard(std::string_view text) {
  // Copying a value recurses, so what lies deeper than any real reply goes is left out.
  const auto is_shallow = [](int depth, Json::parse_event_t, Json&) { return depth < 32; };
  return Json::parse(text, is_shallow, false);
}

std::string as_utf8(std::string_view text) {
  const std::string quoted = json_text(Json(text));
  return parse_or_discard(quoted).get<std::string>();
}

}  // namespace

Document::Document() : root_(std::make_shared<Json>(Json::object())) {}

std::optional<Document> Document::parse(std::string_view text) {
  Document document;
  *document.root_ = parse_or_discard(text);
  if (document.root_->is_discarded()) *document.root_ = parse_or_discard(as_utf8(text));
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
