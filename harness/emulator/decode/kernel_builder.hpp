#pragma once

#include <map>
#include <tuple>

#include "harness/emulator/decode/loaded_module.hpp"

namespace warpsmith::emulator {

/// What a name in PTX stands for: a register, or a place in memory.
struct Symbol {
  Operand operand;
  Space space = Space::generic;
  Address address = 0;  ///< For local variables and the parameters of calls, counted from the function's frame.
  std::uint64_t bytes = 0;
};

/// Decodes a kernel and the functions that it reaches, and holds what they share.
class KernelBuilder {
 public:
  explicit KernelBuilder(const LoadedModule& module) : module_(module) {}

  [[nodiscard]] Kernel build(std::size_t entry);

  [[nodiscard]] Kernel& kernel() { return kernel_; }
  [[nodiscard]] const LoadedModule& module() const { return module_; }

  /// Has the function decoded too.
  void require(std::size_t function);

  [[nodiscard]] Operand literal(std::uint64_t bits, Width width);
  [[nodiscard]] Operand launch_value(LaunchValue value, Width width);
  [[nodiscard]] std::optional<Operand> special_register(std::string_view name);
  [[nodiscard]] std::optional<Symbol> module_symbol(std::string_view name);
  [[nodiscard]] Symbol add_shared(const ptx::Variable& variable);
  [[nodiscard]] Symbol add_parameter(const ptx::Variable& variable);

 private:
  [[nodiscard]] std::uint64_t static_shared_bound(std::size_t entry) const;
  [[nodiscard]] Operand reserved_shared();
  [[nodiscard]] Operand add_rows(Width width);
  [[nodiscard]] std::optional<Operand> lane_register(std::string_view name);

  const LoadedModule& module_;
  Kernel kernel_;
  std::vector<std::size_t> required_;
  std::map<std::pair<std::uint64_t, Width>, Operand> literals_;
  std::map<std::tuple<bool, std::uint32_t, std::uint32_t, bool, Width>, Operand> launch_values_;
  std::map<std::string_view, Symbol> symbols_;
};

[[nodiscard]] constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

}  // namespace warpsmith::emulator
