#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <map>
#include <set>

#include "harness/base/finding.hpp"
#include "harness/emulator/ptx/lexer.hpp"
#include "harness/emulator/ptx/syntax.hpp"

namespace warpsmith::emulator::ptx {
namespace {

using Kind = Token::Kind;

constexpr std::uint64_t largest_variable = std::uint64_t{1} << 36;

// Far above what ptxas assembles in a minute. They bound the memory and time that a module can take.
constexpr std::size_t most_mebibytes = 64;
constexpr std::size_t most_statements = 500'000;
constexpr std::size_t most_parts = 4'000'000;
constexpr int deepest_scope = 256;

std::optional<Storage> storage_named(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{".reg", ".param", ".local", ".shared", ".global", ".const"};
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Storage>(found - names.begin());
}

/// A `.loc`. Files are named only at the end of the text, so until then a statement holds one of these by index.
struct Location {
  std::uint64_t file = 0;
  int line = 0;
  int inlined_at = 0;  ///< An earlier location; the first stands for none.
};

class Parser {
 public:
  explicit Parser(std::string_view text) : lexer_(text) {}

  Unit parse() {
    while (!lexer_.at(Kind::end)) top_level();
    resolve_lines();
    return std::move(unit_);
  }

 private:
  void top_level() {
    if (lexer_.accept(".version")) {
      lexer_.expect(Kind::number, "a version");
    } else if (lexer_.accept(".target")) {
      do target(lexer_.expect(Kind::word, "a target"));
      while (lexer_.accept(","));
    } else if (lexer_.accept(".address_size")) {
      lexer_.expect("64");
    } else if (lexer_.accept(".file")) {
      file();
    } else if (lexer_.accept(".section")) {
      skip_past("}");
    } else if (lexer_.accept(".pragma")) {
      skip_past(";");
    } else {
      definition();
    }
  }

  void count_statement() {
    if (++statements_ > most_statements)
      lexer_.fail(fmt::format("it has over {} statements; unroll or instantiate less", most_statements));
  }

  void count_part() {
    if (++parts_ > most_parts)
      lexer_.fail(fmt::format(
          "it has over {} operands, modifiers and initial values; unroll less, or pass large tables as tensors",
          most_parts));
  }

  void target(std::string_view name) {
    if (name.starts_with("sm_")) std::from_chars(name.data() + 3, name.data() + name.size(), unit_.target);
  }

  void skip_past(std::string_view text) {
    while (!lexer_.at(Kind::end) && !lexer_.at(text)) lexer_.next();
    lexer_.expect(text);
  }

  std::uint64_t count() { return lexer_.number().bits; }

  void file() {
    const std::uint64_t index = count();
    const std::string_view path = lexer_.expect(Kind::string, "a path");
    if (path == "\"kernel.cu\"" || path.ends_with("/kernel.cu\"")) judged_files_.insert(index);
    while (lexer_.accept(",")) count();
  }

  void definition() {
    const bool is_extern = lexer_.accept(".extern");
    while (lexer_.at(".visible") || lexer_.at(".weak") || lexer_.at(".common")) lexer_.next();
    if (lexer_.at(".entry") || lexer_.at(".func")) return function();
    const std::size_t first = unit_.variables.size();
    declaration(unit_.variables);
    for (std::size_t i = first; i < unit_.variables.size(); ++i) unit_.variables[i].is_extern = is_extern;
  }

  /// All that comes before a variable's name.
  Variable qualifiers() {
    Variable variable;
    const std::optional<Storage> storage = storage_named(lexer_.peek().text);
    if (!storage) lexer_.fail("expected a declaration");
    variable.storage = *storage;
    bool describes_pointee = false;
    std::uint64_t alignment = 0;
    for (lexer_.next(); lexer_.at(Kind::dotted);) {
      if (const std::optional<Type> type = type_named(lexer_.peek().text.substr(1))) {
        variable.type = *type;
        lexer_.next();
      } else if (lexer_.accept(".align")) {
        const std::uint64_t value = count();
        if (!std::has_single_bit(value) || value > 65536) lexer_.fail("the alignment must be a small power of two");
        if (!describes_pointee) alignment = value;
      } else if (lexer_.at(".v2") || lexer_.at(".v4")) {
        variable.vector_size = lexer_.next().text == ".v2" ? 2 : 4;
      } else if (lexer_.accept(".attribute")) {
        skip_past(")");
      } else if (lexer_.at(".ptr") || storage_named(lexer_.peek().text)) {
        describes_pointee = true;
        lexer_.next();
      } else {
        lexer_.fail("the emulator does not know this kind of variable");
      }
    }
    variable.bytes = std::uint64_t{bytes_of(variable.type)} * variable.vector_size;
    variable.alignment = static_cast<std::uint32_t>(std::max(alignment, variable.bytes));
    return variable;
  }

  Variable declarator(Variable variable) {
    count_statement();
    variable.name = lexer_.expect(Kind::word, "a name");
    if (lexer_.accept("<")) {
      variable.range = count();
      lexer_.expect(">");
    }
    while (lexer_.accept("[")) {
      const std::uint64_t extent = lexer_.at("]") ? 0 : count();
      if (extent > largest_variable / std::max<std::uint64_t>(variable.bytes, 1)) lexer_.fail("the array is too large");
      variable.bytes *= extent;
      lexer_.expect("]");
    }
    if (lexer_.accept("=")) initialiser(variable);
    return variable;
  }

  void declaration(std::vector<Variable>& variables) {
    const Variable common = qualifiers();
    do variables.push_back(declarator(common));
    while (lexer_.accept(","));
    lexer_.expect(";");
  }

  void initialiser(Variable& variable) {
    int depth = 0;
    bool is_nested = false;
    do {
      while (lexer_.accept("{")) is_nested = ++depth > 1 || is_nested;
      if (!lexer_.at("}")) variable.initial.push_back(initial());
      while (depth > 0 && lexer_.accept("}")) --depth;
    } while (depth > 0 && lexer_.accept(","));
    if (depth > 0) lexer_.fail("expected `}`");
    const std::uint64_t given = variable.initial.size() * bytes_of(variable.type);
    if (variable.bytes == 0) variable.bytes = given;
    if (given > variable.bytes || (is_nested && given < variable.bytes)) lexer_.fail("the initialiser does not fit");
  }

  Initial initial() {
    count_part();
    if (lexer_.at(Kind::word)) return symbol_address();
    const Number number = lexer_.number();
    if (!lexer_.accept("(")) return {number};
    Initial masked = symbol_address();
    masked.byte_mask = number.bits;
    lexer_.expect(")");
    return masked;
  }

  Initial symbol_address() {
    Initial address;
    const bool is_wrapped = lexer_.accept("generic") && lexer_.accept("(");
    address.symbol = lexer_.expect(Kind::word, "a name");
    if (is_wrapped) lexer_.expect(")");
    address.number = displacement();
    return address;
  }

  Number displacement() { return lexer_.at("+") || lexer_.at("-") ? lexer_.number() : Number{}; }

  std::vector<Variable> parameter_list() {
    std::vector<Variable> parameters;
    if (!lexer_.accept("(") || lexer_.accept(")")) return parameters;
    do parameters.push_back(declarator(qualifiers()));
    while (lexer_.accept(","));
    lexer_.expect(")");
    return parameters;
  }

  void function() {
    count_statement();
    Function function;
    function.is_kernel = lexer_.next().text == ".entry";
    function.results = parameter_list();
    function.name = lexer_.expect(Kind::word, "a name");
    function.parameters = parameter_list();
    while (lexer_.at(Kind::dotted)) {
      const std::string_view directive = lexer_.next().text;
      if (directive == ".reqnctapercluster") cluster_size(function);
      if (directive == ".pragma") skip_past(";");
      while (lexer_.at(Kind::number) || lexer_.at(",")) lexer_.next();
    }
    function.has_body = !lexer_.accept(";");
    if (function.has_body) body(function);
    const auto [known, is_new] = function_indices_.try_emplace(function.name, unit_.functions.size());
    if (is_new) {
      unit_.functions.push_back(std::move(function));
    } else if (function.has_body) {
      unit_.functions[known->second] = std::move(function);
    }
  }

  void cluster_size(Function& function) {
    for (std::uint32_t& extent : function.cluster) {
      extent = static_cast<std::uint32_t>(count());
      if (!lexer_.accept(",")) return;
    }
  }

  void body(Function& function) {
    lexer_.expect("{");
    location_ = 0;
    for (int depth = 1; depth > 0;) {
      if (lexer_.accept("{")) {
        count_statement();
        if (++depth > deepest_scope) lexer_.fail(fmt::format("its braces are nested over {} deep", deepest_scope));
        function.body.push_back({.kind = Statement::Kind::open_scope});
      } else if (lexer_.accept("}")) {
        if (--depth > 0) function.body.push_back({.kind = Statement::Kind::close_scope});
      } else if (lexer_.accept(".loc")) {
        location();
      } else if (lexer_.accept(".pragma")) {
        skip_past(";");
      } else if (lexer_.at(Kind::dotted)) {
        std::size_t index = function.variables.size();
        for (declaration(function.variables); index < function.variables.size(); ++index) {
          function.body.push_back({.kind = Statement::Kind::declaration, .variable = index, .line = location_});
        }
      } else if (!lexer_.accept(";")) {
        function.body.push_back(statement());
      }
    }
  }

  void location() {
    const std::array<std::uint64_t, 3> place{count(), count(), count()};
    Location location{place[0], static_cast<int>(place[1] & 0x7fffffff)};
    while (lexer_.accept(",")) {
      if (lexer_.accept("inlined_at")) {
        const std::array<std::uint64_t, 3> caller{count(), count(), count()};
        const auto known = latest_locations_.find(caller);
        location.inlined_at = known != latest_locations_.end()
                                  ? known->second
                                  : add_location({caller[0], static_cast<int>(caller[1] & 0x7fffffff)});
      } else {
        lexer_.expect("function_name");
        symbol_address();
      }
    }
    // Line 0 marks code that the compiler merged from several lines. Its neighbour's line is the best guess.
    if (location.line != 0) location_ = latest_locations_[place] = add_location(location);
  }

  int add_location(const Location& location) {
    locations_.push_back(location);
    return static_cast<int>(locations_.size() - 1);
  }

  void resolve_lines() {
    for (Location& location : locations_) {
      if (!judged_files_.contains(location.file)) location.line = locations_[location.inlined_at].line;
    }
    for (Function& function : unit_.functions) {
      for (Statement& statement : function.body) statement.line = locations_[statement.line].line;
    }
  }

  Statement statement() {
    count_statement();
    Statement statement{.line = location_};
    if (lexer_.accept("@")) statement.guard = scalar();
    statement.name = lexer_.expect(Kind::word, "an instruction");
    if (!statement.guard && lexer_.accept(":")) {
      statement.kind = lexer_.accept(".branchtargets") ? Statement::Kind::targets : Statement::Kind::label;
      if (lexer_.accept(".callprototype") || lexer_.accept(".calltargets")) skip_past(";");
      if (statement.kind == Statement::Kind::label) return statement;
    }
    while (lexer_.at(Kind::dotted)) {
      count_part();
      statement.modifiers.push_back(lexer_.next().text.substr(1));
    }
    if (lexer_.accept(";")) return statement;
    do statement.arguments.push_back(argument(statement.name == "call"));
    while (lexer_.accept(","));
    lexer_.expect(";");
    return statement;
  }

  Argument argument(bool is_call) {
    if (is_call && lexer_.accept("(")) return group(Argument::Kind::list, ")");
    if (lexer_.accept("[")) return address();
    Argument first = lexer_.accept("{") ? group(Argument::Kind::vector, "}") : scalar();
    if (!lexer_.accept("|")) return first;
    return {.kind = Argument::Kind::pair, .parts = {std::move(first), scalar()}};
  }

  Argument group(Argument::Kind kind, std::string_view closer) {
    Argument group{.kind = kind};
    if (lexer_.accept(closer)) return group;
    do group.parts.push_back(scalar());
    while (lexer_.accept(","));
    lexer_.expect(closer);
    return group;
  }

  Argument address() {
    Argument address = scalar();
    address.kind = Argument::Kind::address;
    // Textures and tensor maps have coordinates here.
    while (lexer_.accept(",")) {
      address.parts.push_back(lexer_.accept("{") ? group(Argument::Kind::vector, "}") : scalar());
    }
    lexer_.expect("]");
    return address;
  }

  Argument scalar() {
    count_part();
    Argument scalar{.negated = lexer_.accept("!")};
    if (!lexer_.at(Kind::word) || lexer_.at("WARP_SZ")) {
      scalar.number = lexer_.number();
      return scalar;
    }
    scalar.kind = Argument::Kind::name;
    scalar.name = lexer_.next().text;
    while (lexer_.at(Kind::dotted) && lexer_.peek().text.data() == scalar.name.data() + scalar.name.size()) {
      scalar.name = {scalar.name.data(), scalar.name.size() + lexer_.next().text.size()};
    }
    scalar.number = displacement();
    return scalar;
  }

  Lexer lexer_;
  Unit unit_;
  std::map<std::string_view, std::size_t> function_indices_;
  std::set<std::uint64_t> judged_files_;
  std::vector<Location> locations_{1};
  std::map<std::array<std::uint64_t, 3>, int> latest_locations_;
  int location_ = 0;
  std::size_t statements_ = 0;
  std::size_t parts_ = 0;
};

}  // namespace

Unit parse(std::string_view text) {
  if (text.size() > most_mebibytes << 20) {
    throw Rejection(Verdict::unsupported,
                    fmt::format("the PTX is over {} MiB long; unroll or instantiate less", most_mebibytes));
  }
  return Parser(text).parse();
}

}  // namespace warpsmith::emulator::ptx
