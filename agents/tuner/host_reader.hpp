#pragma once

#include "agents/tuner/cuda_code.hpp"

namespace warpsmith::agents {

/// Follows the whole-number and `dim3` variables of one host function back to their definitions.
class HostReader {
 public:
  HostReader(const CudaCode& code, const CudaCode::Function& host) : code_(code), host_(host) {}

  /// What a variable starts as, with the brackets of `block(16, 16)`. Empty if the function does not declare it.
  [[nodiscard]] Tokens definition_of(const Token& use) const;
  [[nodiscard]] bool is_assigned_again(std::string_view name) const;

  /// An expression for each axis of a grid or a block. Adds the variables on the way to `names`, as does the next.
  [[nodiscard]] std::vector<Tokens> extents_of(Tokens size, Names& names) const;

  /// The expression that an extent comes to, through variables that merely pass it on.
  [[nodiscard]] Tokens origin_of(Tokens extent, Names& names) const;

  /// The expression, and the definitions of all that it uses.
  [[nodiscard]] std::vector<Tokens> arithmetic_of(Tokens expression) const;

 private:
  [[nodiscard]] bool is_bracketed(Tokens tokens) const;

  const CudaCode& code_;
  const CudaCode::Function& host_;
};

}  // namespace warpsmith::agents
