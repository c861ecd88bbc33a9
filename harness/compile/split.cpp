#include "harness/compile/split.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/includes.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

/// Blanks and insertions, addressed by offsets in the original.
class Editor {
 public:
  Editor(std::string_view source, const Outline& outline) : text_(source), code_(outline.code) {
    // Left behind by a blanked function, these would stand before no loop.
    for (std::size_t at = 0; at + 1 < outline.tokens.size(); ++at) {
      if (outline.tokens[at] == "pragma" && outline.tokens[at + 1] == "unroll") unrolls_.push_back(outline.tokens[at]);
    }
  }

  void blank_bytes(std::size_t from, std::size_t to) {
    for (std::size_t at = from; at < to; ++at) {
      if (text_[at] != '\n') text_[at] = ' ';
    }
  }

  /// Directives between the tokens stay.
  void blank(std::size_t first, std::size_t end) {
    for (std::size_t at = first; at < end; ++at) blank_bytes(code_[at].offset, code_[at].end());
    for (const Token& pragma : unrolls_) {
      if (first < end && pragma.offset > code_[first].offset && pragma.offset < code_[end - 1].offset) {
        blank_bytes(text_.rfind('\n', pragma.offset), std::min(text_.find('\n', pragma.offset), text_.size()));
      }
    }
  }

  [[nodiscard]] bool is_blanked(const Token& token) const { return text_[token.offset] == ' '; }

  void insert(std::size_t offset, const std::string& text) { insertions_[offset] += text; }

  [[nodiscard]] std::string result() const {
    std::string edited;
    std::size_t copied = 0;
    for (const auto& [offset, text] : insertions_) {
      edited.append(text_, copied, offset - copied).append(text);
      copied = offset;
    }
    return edited.append(text_, copied);
  }

 private:
  std::string text_;
  const std::vector<Token>& code_;
  std::vector<Token> unrolls_;
  std::map<std::size_t, std::string> insertions_;
};

bool has_any(const Names& words, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(wanted, [&](std::string_view word) { return words.contains(word); });
}

bool is_device_only(const Names& head) {
  return head.contains("__device__") && !has_any(head, {"__host__", "constexpr"});
}

/// A body that hands the parameters' addresses to the runtime. A parameter with no name makes it fail to compile.
std::string stub_body(const std::vector<Token>& code, std::size_t open) {
  std::string addresses;
  std::string name;
  bool is_pack = false;
  bool in_default = false;
  int angles = 0;
  const std::size_t close = closing_bracket(code, open);
  for (std::size_t at = open + 1; at <= close; ++at) {
    const Token& token = code[at];
    if (at == close || (token == "," && angles == 0)) {
      if (!name.empty() && name != "void") addresses += "(void*)&" + name + (is_pack ? "..., " : ", ");
      is_pack = in_default = false;
    } else if (token == "(" || token == "[" || token == "{") {
      at = std::min(closing_bracket(code, at), close - 1);
    } else if (!in_default) {
      angles += token == "<" ? 1 : token == ">" || token == ">>>" ? -static_cast<int>(token.text.size()) : 0;
      is_pack = is_pack || (token == "..." && angles == 0);
      in_default = token == "=";
      if (token.kind == Token::Kind::word) name = token.text;
    }
  }
  return "void* warpsmith_arguments[] = {" + addresses + "nullptr}; warpsmith_capture(warpsmith_arguments);";
}

/// Empties the bodies of a type's device-only methods.
void blank_device_methods(const Outline& outline, const Declaration& type, Editor& editor) {
  const std::vector<Token>& code = outline.code;
  for (std::size_t at = type.first, start = at; at < type.end; ++at) {
    if (code[at] == "(") at = closing_bracket(code, at);
    if (code[at] == "{" && is_device_only(outline.words(start, at))) {
      const std::size_t close = closing_bracket(code, at);
      editor.blank(at + 1, close);
      editor.insert(code[at].end(), "__builtin_trap();");
      at = close;
    }
    if (code[at] == "{" || code[at] == "}" || code[at] == ";") start = at + 1;
  }
}

/// `kernel<<<configuration>>>(arguments);` becomes `kernel(arguments), warpsmith_launch(configuration);`, which needs
/// no parsing of `kernel` and works in a macro. False if a launch is not a whole statement.
bool rewrite_launches(const std::vector<Token>& tokens, Editor& editor) {
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] != "<<<" || editor.is_blanked(tokens[at])) continue;
    std::string configuration;
    std::size_t end = at + 1;
    for (; end + 1 < tokens.size() && !(tokens[end] == ">>>" && tokens[end + 1] == "("); ++end) {
      if (tokens[end].directive != tokens[at].directive) return false;
      configuration.append(tokens[end].offset > tokens[end - 1].end() ? " " : "").append(tokens[end].text);
    }
    if (end + 1 >= tokens.size()) return false;
    const std::size_t close = closing_bracket(tokens, end + 1);
    const bool ends_macro = close + 1 == tokens.size() || tokens[close + 1].directive != tokens[close].directive;
    if (!ends_macro && tokens[close + 1] != ";") return false;
    for (; at <= end; ++at) editor.blank_bytes(tokens[at].offset, tokens[at].end());
    editor.insert(tokens[close].end(), ", warpsmith_launch(__LINE__, " + configuration + ")");
  }
  return true;
}

bool only_nvcc_understands(const std::vector<Token>& tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    const bool hidden_kernel = token == "__global__" && token.directive != 0;
    return hidden_kernel || token == "__managed__" || token.text.starts_with("__CUDACC") || token == "__NVCC__";
  });
}

bool is_device_header(std::string_view name) {
  constexpr std::array prefixes{"cooperative_groups", "cub/", "cuda/", "cuda_pipeline", "cuda_awbarrier", "mma.h"};
  return std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

}  // namespace

std::optional<HostView> host_view(std::string_view source, const Outline& outline, std::string_view call) {
  if (only_nvcc_understands(outline.tokens) || contains(call, "<<<")) return std::nullopt;
  HostView view;
  Editor editor(source, outline);
  const std::vector<bool> needed = needed_by(outline, call);
  for (std::size_t i = 0; i < needed.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    const Names head = outline.head_words(declaration);
    if (declaration.kind == Kind::other) {
      blank_device_methods(outline, declaration, editor);
    } else if (declaration.kind == Kind::variable) {
      if (has_any(head, {"__device__", "__constant__"})) {
        view.device_names.insert(declaration.names.begin(), declaration.names.end());
      }
    } else if (!needed[i] || (is_device_only(head) && !declaration.names.empty())) {
      editor.blank(declaration.first, declaration.end);
    } else if (declaration.kind == Kind::function && (head.contains("__global__") || is_device_only(head))) {
      const bool is_kernel = head.contains("__global__");
      if (is_kernel && declaration.names.empty()) return std::nullopt;
      if (is_kernel) view.device_names.emplace(declaration.names[0]);
      editor.blank(declaration.body + 1, declaration.end - 1);
      editor.insert(outline.code[declaration.body].end(),
                    is_kernel ? stub_body(outline.code, declaration.parameters) : "__builtin_trap();");
    }
  }
  for (const Include& include : includes_of(source)) {
    if (is_device_header(include.name)) editor.blank_bytes(include.offset, include.end);
  }
  if (!rewrite_launches(outline.tokens, editor)) return std::nullopt;
  view.source = editor.result();
  return view;
}

std::string device_view(std::string_view source, const Outline& outline, std::string_view wanted) {
  const auto suits_device = [&](const Declaration& declaration) {
    const Names head = outline.head_words(declaration);
    if (declaration.kind == Kind::other || has_any(head, {"__device__", "__global__"})) return true;
    return declaration.kind == Kind::variable && has_any(head, {"__constant__", "__shared__", "constexpr", "const"});
  };
  const std::vector<bool> reached = outline.reached(
      wanted, [&](const Declaration& declaration) { return declaration.names.empty() && suits_device(declaration); });
  Editor editor(source, outline);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Declaration& declaration = outline.declarations[i];
    if (!reached[i] || !suits_device(declaration)) editor.blank(declaration.first, declaration.end);
  }
  return editor.result();
}

}  // namespace warpsmith
