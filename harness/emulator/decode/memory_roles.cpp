#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "harness/emulator/decode/passes.hpp"
#include "harness/emulator/flow.hpp"

namespace warpsmith::emulator {
namespace {

bool is_access(const Instruction& instruction) { return instruction.bytes > 0; }

/// Walks from values back to where they come from, whatever the order of the instructions.
class Producers {
 public:
  Producers(Kernel& kernel, std::span<Instruction> code, std::size_t register_count)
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

void find_tested_loads(std::span<Instruction> code, const Producers& producers) {
  std::vector<Operand> compared;
  for (const Instruction& instruction : code) {
    if (is_access(instruction)) {
      // One thread often hands a flag to the others in a shared variable, and they test it.
      if (instruction.in[0].is_register()) continue;
      for (Instruction* maker : producers.makers_of(instruction.in[1])) maker->ordering.is_tested |= is_access(*maker);
    } else if (instruction.out[0].width == Width::predicate) {
      compared.insert(compared.end(), instruction.in.begin(), instruction.in.end());
    }
  }
  producers.trace(
      std::move(compared), [](Instruction& load, Operand /*value*/) { load.ordering.is_tested = true; },
      [](Operand /*row*/) {});
}

bool have_one_address(const Instruction& a, const Instruction& b) {
  return a.in[0] == b.in[0] && a.immediate == b.immediate;
}

/// The pointer parameters and shared variables from which an access takes its address, each as a number.
std::set<std::uint64_t> places_of(const Kernel& kernel, const Instruction& access, const Producers& producers) {
  std::set<std::uint64_t> places;
  const auto note = [&](Operand row) {
    if (row.bank != Bank::launch) return;
    if (std::ranges::count(kernel.launch_values, row, &LaunchValue::row) > 0) {
      if (row.width == Width::wide) places.insert(kernel.shared.size() + row.offset);
      return;
    }
    const std::uint64_t displacement = row == access.in[0] ? access.immediate : 0;
    const std::uint64_t variable =
        (kernel.launch_bank[row.offset / sizeof(Row)].words[0] + displacement) >> shared_slot_bits;
    if (variable > 0 && variable < kernel.shared.size()) places.insert(variable);
  };
  producers.trace(
      {access.in[0]}, [](const Instruction& /*load*/, Operand /*value*/) {}, note);
  return places;
}

/// The reads whose values may reach a comparison or an address, directly or by way of shared memory.
std::set<const Instruction*> deciding_reads(const Kernel& kernel, std::span<const Instruction> code,
                                            const Producers& producers) {
  std::vector<Operand> values;
  std::map<const Instruction*, std::set<std::uint64_t>> stores;
  for (const Instruction& instruction : code) {
    const bool is_plain_store = instruction.flow == Flow::stores;
    auto places = is_plain_store ? places_of(kernel, instruction, producers) : std::set<std::uint64_t>();
    // What goes to an unknown place, such as to a call or a local array, may be tested there.
    if (instruction.out[0].width == Width::predicate || instruction.flow == Flow::steers ||
        (is_plain_store && places.empty())) {
      values.insert(values.end(), instruction.in.begin(), instruction.in.end());
    } else if (is_access(instruction)) {
      values.push_back(instruction.in[0]);
      const bool stores_shared = is_plain_store && *places.begin() < kernel.shared.size();
      if (stores_shared) stores[&instruction] = std::move(places);
    }
  }
  std::set<const Instruction*> deciding;
  while (!values.empty()) {
    std::set<std::uint64_t> tested;
    const auto note = [&](const Instruction& load, Operand /*value*/) {
      if (deciding.insert(&load).second) tested.merge(places_of(kernel, load, producers));
    };
    producers.trace(std::exchange(values, {}), note, [](Operand /*row*/) {});
    for (const auto& [store, places] : stores) {
      if (std::ranges::find_first_of(places, tested) == places.end()) continue;
      values.insert(values.end(), store->in.begin(), store->in.end());
    }
  }
  return deciding;
}

/// Decoding has marked every relaxed read as `reads_data`. This keeps the mark on those that are surely no flags.
void find_data_reads(const Kernel& kernel, std::span<Instruction> code, const Producers& producers) {
  if (std::ranges::none_of(code, &Instruction::reads_data)) return;
  const std::set<const Instruction*> deciding = deciding_reads(kernel, code, producers);
  for (Instruction& read : code) {
    if (!read.reads_data) continue;
    // A peek at a word that the thread then updates is only a guess.
    read.reads_data = !deciding.contains(&read) && std::ranges::none_of(code, [&](const Instruction& other) {
      const bool merges = other.ordering.is_atomic && !other.reads_data && other.flow != Flow::exchanges;
      return merges && &other > &read && have_one_address(other, read);
    });
  }
}

void add_base(std::vector<Operand>& bases, Operand row) {
  const bool is_new = std::ranges::find(bases, row) == bases.end();
  if (row.bank == Bank::launch && row.width == Width::wide && is_new) bases.push_back(row);
}

void find_read_only_bases(Kernel& kernel, std::span<const Instruction> code, const Producers& producers) {
  std::vector<Operand> addresses;
  for (const Instruction& instruction : code) {
    if (instruction.is_read_only) addresses.push_back(instruction.in[0]);
  }
  producers.trace(
      std::move(addresses), [](const Instruction& /*load*/, Operand /*value*/) {},
      [&](Operand row) { add_base(kernel.read_only_bases, row); });
}

void find_store_bases(Kernel& kernel, std::span<const Charge> charges, const Producers& producers) {
  std::vector<Operand> addresses;
  for (const Charge& charge : charges) {
    if (!charge.cost.stores_global) continue;
    const std::size_t before = addresses.size();
    for (const Instruction& instruction : std::span(kernel.code).subspan(charge.first, charge.end - charge.first)) {
      if (is_access(instruction)) addresses.push_back(instruction.in[0]);
    }
    kernel.stores_anywhere |= addresses.size() == before;
  }
  producers.trace(
      std::move(addresses),
      [&](const Instruction& /*load*/, Operand value) { kernel.stores_anywhere |= value.width == Width::wide; },
      [&](Operand row) { add_base(kernel.store_bases, row); });
}

}  // namespace

void find_memory_roles(Kernel& kernel, std::span<const Charge> charges, std::size_t register_count) {
  if (charges.empty()) return;
  const std::span<Instruction> code = std::span(kernel.code).subspan(charges.front().first);
  const Producers producers(kernel, code, register_count);
  find_tested_loads(code, producers);
  find_data_reads(kernel, code, producers);
  find_read_only_bases(kernel, code, producers);
  find_store_bases(kernel, charges, producers);
}

}  // namespace warpsmith::emulator
