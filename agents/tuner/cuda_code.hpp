#pragma once

#include <vector>

#include "agents/tuner/literal.hpp"
#include "harness/compile/outline.hpp"

namespace warpsmith::agents {

/// A file's functions and launches, as views of its tokens. A wrong guess costs one tuning: the harness judges each.
class CudaCode {
 public:
  struct Function {
    const Token* name;
    Tokens head;  ///< Up to its name.
    Tokens body;  ///< Inside the braces, so each of its tokens has one before it and one after.
    bool is_kernel;
    bool runs_on_device;
  };

  struct Launch {
    const Function* host;
    const Function* kernel;
    Tokens template_arguments;
    Tokens grid;
    Tokens block;
    Tokens shared_bytes;
  };

  /// `source` must outlive it.
  explicit CudaCode(std::string_view source);

  std::string_view text;
  Outline outline;
  std::vector<Function> functions;
  std::vector<Launch> launches;  ///< Of the kernels that the file defines.

  /// Whether a macro or a constant of this name is defined at the file's level before the token.
  [[nodiscard]] bool is_constant_before(std::string_view name, const Token& place) const;

  /// The tokens after this one, which is one of `outline.code`.
  [[nodiscard]] Tokens after(const Token& token) const { return {&token + 1, std::to_address(outline.code.end())}; }

  /// What is inside the bracket that opens at this token, be it round, square, curly or angled.
  [[nodiscard]] Tokens inside(const Token& open) const;

 private:
  void read_launch(const Function& host, const Token& open);
};

/// Splits at the commas outside brackets.
[[nodiscard]] std::vector<Tokens> arguments_in(Tokens tokens);

[[nodiscard]] bool mentions(Tokens tokens, std::string_view word);

}  // namespace warpsmith::agents
