#include <fmt/core.h>

#include <map>

#include "harness/compile/header_marks.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/new_text.hpp"

namespace warpsmith {
namespace {

/// What another file that includes a header relies on.
struct HeaderShape {
  int open_braces = 0;
  int open_conditionals = 0;
  bool is_read_once = false;

  bool operator==(const HeaderShape&) const = default;
};

HeaderShape shape_of_header(std::string_view text) {
  const std::vector<Token> tokens = tokenize(text);
  const std::vector<Directive> directives = directives_in(tokens);
  HeaderShape shape{.is_read_once = is_read_once(tokens, directives)};
  for (const Token& token : tokens) {
    if (token.directive == 0) shape.open_braces += static_cast<int>(token == "{") - static_cast<int>(token == "}");
  }
  for (const Directive& directive : directives) {
    shape.open_conditionals +=
        static_cast<int>(directive.opens_conditional()) - static_cast<int>(directive.name() == "endif");
  }
  return shape;
}

/// A mark counts only where a compiler sees it, and so not in a comment or a string.
std::map<std::string, HeaderShape> header_shapes(std::string_view source) {
  const std::vector<Token> tokens = tokenize(source);
  std::map<std::string, std::size_t> starts;
  std::map<std::string, HeaderShape> shapes;
  for (const Directive& directive : directives_in(tokens)) {
    const auto mark = as_header_mark(source.substr(directive.offset(), directive.end() - directive.offset()));
    if (mark && mark->kind == HeaderMark::Kind::begin) starts[mark->header] = directive.end();
    if (!mark || mark->kind != HeaderMark::Kind::end || !starts.contains(mark->header)) continue;
    const std::size_t start = starts[mark->header];
    shapes[mark->header] = shape_of_header(source.substr(start, directive.offset() - start));
  }
  return shapes;
}

}  // namespace

std::vector<Remark> headers_left_open(std::string_view file, const BuildSettings& settings) {
  const std::map<std::string, HeaderShape> shapes = header_shapes(file);
  std::vector<Remark> remarks;
  for (const auto& [header, shape] : header_shapes(settings.own_source)) {
    if (const auto found = shapes.find(header); found != shapes.end() && found->second == shape) continue;
    remarks.push_back({0, fmt::format("{} must stay a whole header, with the include guard that it had and all of its "
                                      "braces and conditionals closed between its `#pragma warpsmith` lines",
                                      header)});
  }
  return remarks;
}

}  // namespace warpsmith
