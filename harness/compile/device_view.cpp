#include "harness/compile/editor.hpp"
#include "harness/compile/split.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// Nothing defines that function, so the body can serve a constant expression and nothing else.
constexpr const char* host_only = "if (!__builtin_is_constant_evaluated()) warpsmith_host_only();";

bool is_device_code(const Names& head) { return has_any(head, {"__device__", "__global__"}); }

bool suits_device(const Outline& outline, const Declaration& declaration) {
  const Names head = outline.head_words(declaration);
  if (declaration.kind == Kind::other || is_device_code(head)) return true;
  if (declaration.kind != Kind::variable) return head.contains("constexpr");
  return has_any(head, {"__constant__", "__shared__"}) || outline.is_constant(declaration);
}

void disable_host_bodies(const Outline& outline, const Declaration& declaration, Editor& editor) {
  for (const Method& function : functions_of(outline, declaration)) {
    if (!is_device_code(outline.words(function.first, function.body)))
      editor.insert(outline.code[function.body].end(), host_only);
  }
}

}  // namespace

std::string device_view(std::string_view source, const Outline& outline, std::string_view wanted,
                        const std::set<std::string>& known_good) {
  const std::vector<bool> reached = outline.reached(wanted, [&](const Declaration& declaration) {
    if (declaration.names.empty()) return suits_device(outline, declaration);
    return is_device_code(outline.head_words(declaration)) && !known_good.contains(outline.text_of(declaration));
  });
  Editor editor(source, outline);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (reached[i] && suits_device(outline, declaration)) {
      disable_host_bodies(outline, declaration, editor);
    } else {
      editor.blank(declaration);
    }
  }
  return editor.result();
}

}  // namespace warpsmith
