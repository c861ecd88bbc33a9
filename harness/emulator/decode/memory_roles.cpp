#include <algorithm>

#include "harness/emulator/decode/passes.hpp"

namespace warpsmith::emulator {
namespace {

bool is_access(const Instruction& instruction) { return instruction.bytes > 0; }

/// Walks from values back to where they come from, whatever the order of the instructions.
class Origins {
 public:
  Origins(Kernel& kernel, std::span<Instruction> code, std::size_t register_count)
      : kernel_(kernel), makers_(register_count) {
    for (Instruction& instruction : code) {
      for_each_result(kernel, instruction, [&](Operand result) {
        if (result.is_register()) makers_[result.offset].push_back(&instruction);
      });
    }
  }

  [[nodiscard]] std::span<Instruction* const> makers_of(Operand value) const {
    if (!value.is_register()) return {};
    return makers_[value.offset];
  }

  /// Visits the loads and atomics, and the operands that are no registers, from which these values are computed.
  template <class VisitLoad, class VisitRow>
  void trace(std::vector<Operand> values, VisitLoad visit_load, VisitRow visit_row) const {
    std::vector<bool> is_seen(makers_.size());
    while (!values.empty()) {
      const Operand value = values.back();
      values.pop_back();
      if (value.width == Width::none || value.width == Width::predicate) continue;
      if (!value.is_register()) visit_row(value);
      if (!value.is_register() || is_seen[value.offset]) continue;
      is_seen[value.offset] = true;
      for (Instruction* maker : makers_of(value)) {
        if (is_access(*maker)) {
          visit_load(*maker, value);
        } else {
          for_each_source(kernel_, *maker, [&](Operand source) { values.push_back(source); });
        }
      }
    }
  }

 private:
  Kernel& kernel_;
  std::vector<std::vector<Instruction*>> makers_;
};

void find_tested_loads(std::span<Instruction> code, const Origins& origins) {
  std::vector<Operand> compared;
  for (const Instruction& instruction : code) {
    if (is_access(instruction)) {
      // One thread often hands a flag to the others in a shared variable, and they test it.
      if (instruction.in[0].is_register()) continue;
      for (Instruction* maker : origins.makers_of(instruction.in[1])) maker->ordering.is_tested |= is_access(*maker);
    } else if (instruction.out[0].width == Width::predicate) {
      compared.insert(compared.end(), instruction.in.begin(), instruction.in.end());
    }
  }
  origins.trace(
      std::move(compared), [](Instruction& load, Operand /*value*/) { load.ordering.is_tested = true; },
      [](Operand /*row*/) {});
}

void find_store_bases(Kernel& kernel, std::span<const Charge> charges, const Origins& origins) {
  std::vector<Operand> addresses;
  for (const Charge& charge : charges) {
    if (!charge.cost.stores_global) continue;
    const std::size_t before = addresses.size();
    for (const Instruction& instruction : std::span(kernel.code).subspan(charge.first, charge.end - charge.first)) {
      if (is_access(instruction)) addresses.push_back(instruction.in[0]);
    }
    kernel.stores_anywhere |= addresses.size() == before;
  }
  origins.trace(
      std::move(addresses),
      [&](const Instruction& /*load*/, Operand value) { kernel.stores_anywhere |= value.width == Width::wide; },
      [&](Operand row) {
        const bool is_new = std::ranges::find(kernel.store_bases, row) == kernel.store_bases.end();
        if (row.bank == Bank::launch && row.width == Width::wide && is_new) kernel.store_bases.push_back(row);
      });
}

}  // namespace

void find_memory_roles(Kernel& kernel, std::span<const Charge> charges, std::size_t register_count) {
  if (charges.empty()) return;
  const std::span<Instruction> code = std::span(kernel.code).subspan(charges.front().first);
  const Origins origins(kernel, code, register_count);
  find_tested_loads(code, origins);
  find_store_bases(kernel, charges, origins);
}

}  // namespace warpsmith::emulator
