#pragma once

#include <map>
#include <memory>

#include "harness/compile/outline.hpp"
#include "harness/infer/reading/active_text.hpp"
#include "harness/infer/reading/constants.hpp"
#include "harness/infer/reading/variables.hpp"

namespace warpsmith::infer {

/// A call of a function by name, or the launch of a kernel.
struct CallSite {
  std::string_view callee;
  Code code;  ///< From the name, with its namespace, to the closing bracket.
  std::vector<Code> template_arguments;
  std::vector<Code> geometry;  ///< What stands between <<< and >>>.
  std::vector<Code> arguments;

  [[nodiscard]] bool is_launch() const { return !geometry.empty(); }
};

[[nodiscard]] std::vector<CallSite> calls_in(Code code);

struct Function {
  std::string_view name;
  std::string scope;  ///< Its namespaces, as in "outer::inner".
  std::string qualified_name;
  Code head;  ///< What stands before its name.
  std::vector<Variable> template_parameters;
  std::vector<Variable> parameters;
  Code body;
  std::vector<CallSite> calls;
  int line = 0;  ///< 0 in a header.
  bool is_kernel = false;
  bool is_device_only = false;
  bool is_method = false;
};

/// What a file and its headers declare, read from their tokens. Calls of macros are expanded.
class SourceView {
 public:
  SourceView(const SourceFile& file, const std::vector<std::string>& compile_flags);

  std::vector<Function> functions;
  std::map<std::string_view, Variable> globals;
  std::map<std::string_view, Variable> aliases;               ///< Of types.
  std::map<std::string_view, Code> macros;                    ///< Those without parameters.
  std::map<std::string_view, std::vector<Variable>> records;  ///< The fields of each struct.
  Names enumerations;

  [[nodiscard]] const std::string& text() const { return active_.text; }
  [[nodiscard]] Code code() const { return code_; }

  /// Of several overloads, the first that takes as many arguments. Null if the file does not define it.
  [[nodiscard]] const Function* callee_of(const CallSite& call) const;

  /// In the order of the file.
  [[nodiscard]] std::vector<std::pair<const Function*, const CallSite*>> callers_of(const Function& function) const;

  /// The function, and those that it calls or launches at any depth.
  [[nodiscard]] std::vector<const Function*> reached_from(const Function& function) const;

  /// The words of those, and of the macros and constants among them.
  [[nodiscard]] Names words_reached_from(const Function& function) const;

  /// The value of a macro or of a global's initialiser.
  [[nodiscard]] std::optional<Number> constant(std::string_view name, int depth = 0) const;

  /// The value that the file gives an expression in a function's body, following arguments to the first caller.
  [[nodiscard]] std::optional<Number> value_in(const Function& function, Code expression, int depth = 0) const;

  /// The value that the first caller passes, or the default.
  [[nodiscard]] std::optional<Number> value_passed(const Function& function, std::size_t position, int depth = 0) const;

 private:
  void add_declaration(const Declaration& declaration);
  void add_function(const Declaration& declaration, const Method& method);
  void add_type(Code code);
  [[nodiscard]] std::string scope_at(const Token& place) const;
  [[nodiscard]] Code code_between(std::size_t first, std::size_t end) const;

  ActiveText active_;
  std::unique_ptr<const Outline> outline_;
  std::vector<Token> code_;
  std::vector<std::pair<std::string, Code>> namespaces_;  ///< Names and bodies, the outer ones first.
  std::vector<std::vector<Token>> macro_bodies_;
};

}  // namespace warpsmith::infer
