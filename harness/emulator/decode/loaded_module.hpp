#pragma once

#include <map>
#include <set>

#include "harness/emulator/code.hpp"
#include "harness/emulator/memory.hpp"
#include "harness/emulator/ptx/syntax.hpp"
#include "harness/launch/device.hpp"

namespace warpsmith::emulator {

/// Parsed PTX, with its variables in memory. Kernels are decoded when first launched, so that an instruction that
/// the emulator lacks costs only the kernels that use it.
class LoadedModule final : public Module {
 public:
  LoadedModule(std::string_view ptx, Memory& memory, bool use_avx2, bool is_for_shadow = false);

  [[nodiscard]] std::optional<Extent> variable(const std::string& symbol) override;
  [[nodiscard]] Kernel& kernel(const std::string& symbol);

  [[nodiscard]] const ptx::Unit& unit() const { return unit_; }
  [[nodiscard]] bool uses_avx2() const { return use_avx2_; }
  [[nodiscard]] bool is_for_shadow() const { return is_for_shadow_; }
  [[nodiscard]] std::optional<std::size_t> function_number(std::string_view name) const;

  /// Of a function, or of a variable in global or constant memory.
  [[nodiscard]] std::optional<Address> address_of(std::string_view name) const;

  /// The memory that the driver would give a cooperative launch; 0 if no kernel asks for it.
  [[nodiscard]] Address grid_workspace() const { return address_of(workspace_name).value_or(0); }

  /// The functions that initialisers point to.
  [[nodiscard]] const std::set<std::size_t>& pointed_to() const { return pointed_to_; }

 private:
  static constexpr std::string_view workspace_name = "grid barrier";

  /// A member of its own, so that memory is released even if the constructor throws.
  struct Variables {
    explicit Variables(Memory& in) : memory(in) {}
    Variables(const Variables&) = delete;
    Variables& operator=(const Variables&) = delete;
    ~Variables();

    Memory& memory;
    std::map<std::string_view, Extent> extents;
  };

  void initialise(const ptx::Variable& variable);

  ptx::Unit unit_;
  bool use_avx2_;
  bool is_for_shadow_;
  Variables variables_;
  std::map<std::string_view, std::size_t> function_numbers_;
  std::set<std::size_t> pointed_to_;
  std::map<std::string, Kernel> kernels_;
};

/// A variable's or function's name as its author wrote it, without its scopes.
[[nodiscard]] std::string source_name(std::string_view symbol);

}  // namespace warpsmith::emulator
