#pragma once

#include <string>
#include <unordered_map>

#include "harness/emulator/decode/kernel_builder.hpp"
#include "harness/emulator/decode/passes.hpp"

namespace warpsmith::emulator {

[[nodiscard]] Width width_of(ptx::Type type);

/// Turns one function's statements into segments, and keeps its scopes, labels and registers.
class FunctionBuilder {
 public:
  using Label = std::uint32_t;

  FunctionBuilder(KernelBuilder& owner, const ptx::Function& source)
      : owner_(owner), kernel_(owner.kernel()), source_(source) {}

  [[nodiscard]] Function build();

  [[nodiscard]] KernelBuilder& owner() { return owner_; }
  [[nodiscard]] bool is_kernel() const { return source_.is_kernel; }

  [[nodiscard]] std::optional<Symbol> find(std::string_view name);
  [[nodiscard]] Operand new_register(Width width);
  [[nodiscard]] Operand carry_flag() { return carry_.exists() ? carry_ : carry_ = new_register(Width::word); }

  [[nodiscard]] std::uint16_t spread_of(Operand base);

  /// False only if no other operand in the function has this name.
  [[nodiscard]] bool is_used_again(std::string_view name);

  [[nodiscard]] std::span<Instruction> code_since_barrier() { return std::span(kernel_.code).subspan(after_barrier_); }

  [[nodiscard]] std::optional<Label> find_label(std::string_view name) const;
  [[nodiscard]] const std::vector<ptx::Argument>* find_targets(std::string_view name) const;

  /// Makes the last instruction the end of its segment. Edges hold labels until the function is complete, and
  /// `next` starts as that of whatever comes next.
  Segment& end_segment(Ending ending);

  /// Ends the segment with a branch to `label` for the lanes whose guard holds.
  Segment& branch(Operand condition, bool negated, Label label, int line);

 private:
  struct Scope {
    std::size_t parent = 0;
    std::unordered_map<std::string, Symbol> symbols;
    std::map<std::string_view, const ptx::Variable*> ranges;
    std::map<std::string_view, Label> labels;
    std::map<std::string_view, const std::vector<ptx::Argument>*> targets;
  };

  void collect_labels();
  void declare(const ptx::Variable& variable, int line);
  [[nodiscard]] Slot add_to_frame(const ptx::Variable& variable);
  void find_local_arrays(Slot depot);
  [[nodiscard]] std::optional<ptx::Statement> with_array_number(const ptx::Statement& statement) const;
  [[nodiscard]] std::optional<Symbol> find_in_ranges(Scope& scope, std::string_view name);
  void add(const ptx::Statement& statement);
  void add_instruction(const ptx::Statement& statement);
  [[nodiscard]] Label new_label();
  void place(Label label);
  [[nodiscard]] std::uint32_t open_segment() const { return static_cast<std::uint32_t>(kernel_.segments.size()); }

  KernelBuilder& owner_;
  Kernel& kernel_;
  const ptx::Function& source_;
  Function function_;
  std::vector<Scope> scopes_;  ///< All of them, in the order in which they open.
  std::size_t scope_ = 0;
  std::size_t scopes_opened_ = 0;
  std::vector<std::uint32_t> label_segments_;
  std::vector<Width> registers_;
  Forms forms_;
  Operand carry_;
  std::map<std::pair<Bank, std::uint32_t>, std::uint16_t> spreads_;
  std::unordered_map<std::string_view, int> mentions_;
  std::uint32_t depot_offset_ = 0;  ///< Of the variable that holds the local arrays.
  std::uint32_t segment_start_ = 0;
  std::uint32_t after_barrier_ = 0;
  int line_ = 0;
};

}  // namespace warpsmith::emulator
