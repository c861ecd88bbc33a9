#include "agents/tuner/cuda_code.hpp"

#include <algorithm>

namespace warpsmith::agents {

std::vector<Tokens> arguments_in(Tokens tokens) {
  std::vector<Tokens> arguments;
  while (!tokens.empty()) {
    arguments.push_back(up_to(tokens, {","}));
    tokens = tokens.subspan(std::min(arguments.back().size() + 1, tokens.size()));
  }
  return arguments;
}

bool mentions(Tokens tokens, std::string_view word) {
  return std::ranges::find(tokens, word, &Token::text) != tokens.end();
}

CudaCode::CudaCode(std::string_view source) : text(source), outline(source) {
  // One more token, which matches nothing, ends any look ahead in a file that is cut short.
  outline.code.push_back({Token::Kind::symbol, "", source.size(), 1, 0});
  const Tokens code = outline.code;
  for (const Declaration& declaration : outline.declarations) {
    for (const auto& [first, parameters, body] : functions_of(outline, declaration)) {
      const std::size_t end = closing_bracket(outline.code, body);
      if (parameters <= first || end <= body) continue;
      const Names words = outline.words(first, parameters);
      functions.push_back({&code[parameters - 1], code.subspan(first, parameters - 1 - first),
                           code.subspan(body + 1, end - body - 1), words.contains("__global__"),
                           has_any(words, {"__global__", "__device__"})});
    }
  }
  for (const Function& host : functions) {
    for (const Token& token : host.body) {
      if (token == "<<<") read_launch(host, token);
    }
  }
}

void CudaCode::read_launch(const Function& host, const Token& open) {
  const Token* name = &open - 1;
  for (int depth = 0; name > host.body.data() && (depth > 0 || *name == ">"); --name) {
    depth += static_cast<int>(*name == ">") - static_cast<int>(*name == "<");
  }
  const auto kernel = std::ranges::find_if(
      functions, [&](const Function& function) { return function.is_kernel && *function.name == name->text; });
  std::vector<Tokens> arguments = arguments_in(up_to(after(open), {">>>", ";"}));
  if (kernel == functions.end() || arguments.size() < 2) return;
  arguments.resize(3);
  launches.push_back(
      {&host, &*kernel, name[1] == "<" ? inside(name[1]) : Tokens(), arguments[0], arguments[1], arguments[2]});
}

Tokens CudaCode::inside(const Token& open) const {
  const Tokens rest = after(open);
  if (open != "<") return up_to(rest, {});
  std::size_t end = 0;
  for (int depth = 1;; ++end) {
    end += up_to(rest.subspan(end), {"<", ">", ";"}).size();
    if (end == rest.size() || !is_one_of(rest[end].text, {"<", ">"})) return {};
    depth += rest[end] == "<" ? 1 : -1;
    if (depth == 0) return rest.first(end);
  }
}

bool CudaCode::is_constant_before(std::string_view name, const Token& place) const {
  const auto is_macro = [&](const Directive& directive) {
    return directive.name() == "define" && directive.subject() == name && directive.offset() < place.offset;
  };
  const auto is_variable = [&](const Declaration& declaration) {
    return declaration.kind == Declaration::Kind::variable && declaration.declares(name) &&
           outline.is_constant(declaration) && outline.code[declaration.first].offset < place.offset;
  };
  return std::ranges::any_of(outline.directives, is_macro) || std::ranges::any_of(outline.declarations, is_variable);
}

}  // namespace warpsmith::agents
