#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/editor.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/split.hpp"

namespace warpsmith {
namespace {

using Kind = Declaration::Kind;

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

void replace_body(const Outline& outline, std::size_t open, const std::string& body, Editor& editor) {
  editor.blank(open + 1, closing_bracket(outline.code, open));
  editor.insert(outline.code[open].end(), body);
}

/// False if a kernel's name cannot be told.
bool remove_device_code(const Outline& outline, Editor& editor, HostView& view) {
  for (const Declaration& declaration : outline.declarations) {
    const Names head = outline.head_words(declaration);
    if (declaration.kind == Kind::other) {
      for (const Method& method : functions_of(outline, declaration)) {
        if (is_device_only(outline.words(method.first, method.body)))
          replace_body(outline, method.body, "__builtin_trap();", editor);
      }
    } else if (declaration.kind == Kind::variable) {
      if (has_any(head, {"__device__", "__constant__"})) {
        view.device_names.insert(declaration.names.begin(), declaration.names.end());
      }
    } else if (is_device_only(head) && !declaration.names.empty()) {
      editor.blank(declaration);
    } else if (declaration.kind == Kind::function && head.contains("__global__")) {
      if (declaration.names.empty()) return false;
      view.device_names.emplace(declaration.names[0]);
      replace_body(outline, declaration.body, stub_body(outline.code, declaration.parameters), editor);
    } else if (declaration.kind == Kind::function && is_device_only(head)) {
      replace_body(outline, declaration.body, "__builtin_trap();", editor);
    }
  }
  return true;
}

/// Rewrites the calls that give the device work, so that they tell their lines.
class CallRewriter {
 public:
  CallRewriter(const Outline& outline, Editor& editor, HostView& view)
      : tokens_(outline.tokens), editor_(editor), view_(view) {
    std::ranges::copy_if(outline.directives, std::back_inserter(line_marks_),
                         [](const Directive& directive) { return directive.name() == "line"; });
  }

  /// False if a launch is not a whole statement.
  bool rewrite() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (editor_.is_blanked(tokens_[at])) continue;
      if (tokens_[at] == "<<<" && !rewrite_launch(at)) return false;
      if (starts_work(at)) {
        editor_.insert(tokens_[at].offset, fmt::format("(warpsmith_line({}), ", line_of(tokens_[at])));
        editor_.insert(tokens_[closing_bracket(tokens_, at + 1)].end(), ")");
      }
    }
    return true;
  }

 private:
  [[nodiscard]] bool starts_work(std::size_t at) const {
    constexpr std::array prefixes{"cudaMemset", "cudaMemcpy", "cudaLaunch", "cudaMallocAsync", "cudaFreeAsync"};
    const Token& name = tokens_[at];
    if (name.directive != 0 || at == 0 || at + 1 == tokens_.size() || tokens_[at + 1] != "(") return false;
    const bool is_call = tokens_[at - 1].text.size() == 1 && contains(";{}()=", tokens_[at - 1].text);
    return is_call && std::ranges::any_of(prefixes, [&](const char* prefix) { return name.text.starts_with(prefix); });
  }

  /// `kernel<<<configuration>>>(arguments);` becomes `kernel(arguments), warpsmith_launch(configuration);`, which
  /// needs no parsing of `kernel` and works in a macro.
  bool rewrite_launch(std::size_t at) {
    std::string configuration;
    std::size_t end = at + 1;
    for (; end + 1 < tokens_.size() && !(tokens_[end] == ">>>" && tokens_[end + 1] == "("); ++end) {
      if (tokens_[end].directive != tokens_[at].directive) return false;
      configuration.append(tokens_[end].offset > tokens_[end - 1].end() ? " " : "").append(tokens_[end].text);
    }
    if (end + 1 >= tokens_.size()) return false;
    const std::size_t close = closing_bracket(tokens_, end + 1);
    const bool ends_macro = close + 1 == tokens_.size() || tokens_[close + 1].directive != tokens_[close].directive;
    if (!ends_macro && tokens_[close + 1] != ";") return false;
    editor_.insert(tokens_[close].end(),
                   fmt::format(", warpsmith_launch({}, {})", line_of(tokens_[at]), configuration));
    for (; at <= end; ++at) editor_.blank_bytes(tokens_[at].offset, tokens_[at].end());
    return true;
  }

  /// An expression for the token's line in the file judged.
  std::string line_of(const Token& token) {
    int line = token.line;
    const auto next = std::ranges::upper_bound(line_marks_, token.offset, {}, &Directive::offset);
    if (next != line_marks_.begin()) {
      const Directive& mark = *std::prev(next);
      std::from_chars(mark.subject().begin(), mark.subject().end(), line);
      line = mark.word(3) == fmt::format("\"{}\"", compiled_file_name) ? line + token.line - mark.line() - 1 : 0;
    }
    if (token.directive != 0 && line != 0) return "__LINE__";
    view_.lines.push_back(line);
    return fmt::format("warpsmith_lines.at[{}]", view_.lines.size() - 1);
  }

  const std::vector<Token>& tokens_;
  Editor& editor_;
  HostView& view_;
  std::vector<Directive> line_marks_;
};

bool only_nvcc_understands(const std::vector<Token>& tokens) {
  return std::ranges::any_of(tokens, [](const Token& token) {
    const bool hidden_kernel = token == "__global__" && token.directive != 0;
    return hidden_kernel || token == "__managed__" || token.text.starts_with("__CUDACC") || token == "__NVCC__";
  });
}

/// The names of what kernels and device functions reach.
Names used_on_device(const Outline& outline) {
  const std::vector<bool> reached = outline.reached("", [&](const Declaration& declaration) {
    return has_any(outline.head_words(declaration), {"__global__", "__device__", "static_assert"});
  });
  Names names;
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (reached[i]) names.insert(outline.declarations[i].names.begin(), outline.declarations[i].names.end());
  }
  return names;
}

/// Drops the types and constants that only device code uses. The host compiler may not know what they are made of, and
/// a change to one then needs no new launcher.
std::string without_device_types(const std::string& source, std::string_view call, const Names& on_device) {
  const Outline outline(source);
  const auto is_checked_on_device = [&](const Declaration& declaration) {
    if (outline.code[declaration.first] == "static_assert") return true;
    const bool is_constant = declaration.kind == Kind::variable && outline.is_constant(declaration);
    return (declaration.kind == Kind::other || is_constant) && !declaration.names.empty() &&
           on_device.contains(declaration.names.front());
  };
  const std::vector<bool> reached = outline.reached(call, std::not_fn(is_checked_on_device));
  Editor editor(source, outline);
  for (std::size_t i = 0; i < reached.size(); ++i) {
    if (!reached[i]) editor.blank(outline.declarations[i]);
  }
  return editor.result();
}

/// Puts in place of each what host code gets from it. libcu++ stays if host code names it.
std::string without_device_headers(const std::string& source) {
  const Outline outline(source);
  const auto names_libcu = [](const Token& a, const Token& b) { return a == "cuda" && (b == "::" || b == ";"); };
  const bool uses_libcu = std::ranges::adjacent_find(outline.tokens, names_libcu) != outline.tokens.end();
  Editor editor(source, outline);
  for (const Include& include : includes_of(source)) {
    const std::string& name = include.name;
    const bool is_device_header = is_library_header(name) || name == "mma.h" || name.starts_with("cuda_pipeline") ||
                                  name.starts_with("cuda_awbarrier");
    if (!is_device_header || (uses_libcu && name.starts_with("cuda/"))) continue;
    editor.blank_bytes(include.offset, include.end);
    editor.insert(include.offset, name == "mma.h" ? "#include <cuda_bf16.h>" : "#include <cstdint>");
  }
  return editor.result();
}

}  // namespace

bool is_library_header(std::string_view name) {
  return name.starts_with("cooperative_groups") || name.starts_with("cub/") || name.starts_with("cuda/");
}

std::optional<HostView> host_view(std::string_view source, const Outline& outline, std::string_view call) {
  if (only_nvcc_understands(outline.tokens)) return std::nullopt;
  HostView view;
  Editor editor(source, outline);
  if (!remove_device_code(outline, editor, view) || !CallRewriter(outline, editor, view).rewrite()) return std::nullopt;
  view.source = without_device_headers(without_device_types(editor.result(), call, used_on_device(outline)));
  return view;
}

}  // namespace warpsmith
