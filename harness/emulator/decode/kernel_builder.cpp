#include "harness/emulator/decode/kernel_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/run/launch_values.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t most_parameter_bytes = 32768;
constexpr std::uint64_t most_static_shared = 64 * 1024;
constexpr std::uint32_t swizzle_period = 1024;
constexpr std::string_view reserved_shared_register = "%reserved_smem_offset_1";
constexpr std::uint32_t reserved_shared_bytes = 288;  // What cooperative groups count on.

template <std::size_t size>
std::optional<std::size_t> index_of(const std::array<std::string_view, size>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

}  // namespace

Kernel KernelBuilder::build(std::size_t entry) {
  const std::vector<ptx::Function>& functions = module_.unit().functions;
  const auto [x, y, z] = functions[entry].cluster;
  kernel_.cluster = {x, y, z};
  kernel_.shared[1].offset = static_cast<std::uint32_t>(round_up(static_shared_bound(entry), swizzle_period));
  kernel_.entry = entry;
  kernel_.uses_avx2 = module_.uses_avx2();
  kernel_.functions.resize(functions.size());
  required_ = {entry};
  // Decoding one function adds those that it calls, which would invalidate an iterator.
  for (std::size_t done = 0; done < required_.size();) {
    const std::size_t number = required_[done++];
    kernel_.functions[number] = FunctionBuilder(*this, functions[number]).build();
  }
  return std::move(kernel_);
}

/// Dynamic shared memory follows the static variables, which are laid out only as decoding meets them.
std::uint64_t KernelBuilder::static_shared_bound(std::size_t entry) const {
  const ptx::Unit& unit = module_.unit();
  const auto room_for = [](const ptx::Variable& variable) {
    const bool is_static = variable.storage == ptx::Storage::shared && !variable.is_extern;
    return is_static ? variable.bytes + variable.alignment - 1 : 0;
  };
  std::uint64_t bytes = 0;
  std::set<std::string_view> names;
  std::set<std::size_t> seen = module_.pointed_to();
  seen.insert(entry);
  for (std::vector pending(seen.begin(), seen.end()); !pending.empty();) {
    const ptx::Function& function = unit.functions[pending.back()];
    pending.pop_back();
    for (const ptx::Variable& variable : function.variables) bytes += room_for(variable);
    const auto note = [&](const ptx::Argument& argument) {
      if (argument.name.starts_with('%') && argument.name != reserved_shared_register) return;
      names.insert(argument.name);
      const std::optional<std::size_t> callee = module_.function_number(argument.name);
      if (callee && seen.insert(*callee).second) pending.push_back(*callee);
    };
    for (const ptx::Statement& statement : function.body) std::ranges::for_each(statement.arguments, note);
  }
  for (const ptx::Variable& variable : unit.variables) bytes += names.contains(variable.name) ? room_for(variable) : 0;
  if (names.contains(reserved_shared_register)) bytes += 2 * reserved_shared_bytes;
  return std::min(bytes, most_static_shared);
}

void KernelBuilder::require(std::size_t function) {
  const ptx::Function& source = module_.unit().functions[function];
  if (source.has_body && !source.is_kernel && std::ranges::find(required_, function) == required_.end()) {
    required_.push_back(function);
  }
}

Operand KernelBuilder::add_rows(Width width) {
  const std::size_t offset = kernel_.launch_bank.size() * sizeof(Row);
  if (offset > Operand::largest_offset) throw Rejection(Verdict::unsupported, "the kernel has too many constants");
  kernel_.launch_bank.resize(kernel_.launch_bank.size() + (width == Width::wide ? 2 : 1));
  return make_operand(Bank::launch, width, offset);
}

Operand KernelBuilder::literal(std::uint64_t bits, Width width) {
  if (width == Width::predicate) bits = bits != 0 ? all_lanes : 0;
  Operand& operand = literals_[{bits, width}];
  if (!operand.exists()) {
    operand = add_rows(width);
    kernel_.broadcast(operand, bits);
  }
  return operand;
}

Operand KernelBuilder::launch_value(LaunchValue value, Width width) {
  Operand& operand = launch_values_[{value.is_parameter, value.slot.offset, value.slot.bytes, value.is_signed, width}];
  if (!operand.exists()) {
    operand = value.row = add_rows(width);
    kernel_.launch_values.push_back(value);
  }
  return operand;
}

std::optional<Operand> KernelBuilder::lane_register(std::string_view name) {
  constexpr std::array<std::string_view, 6> names{"%laneid",      "%lanemask_eq", "%lanemask_lt",
                                                  "%lanemask_le", "%lanemask_gt", "%lanemask_ge"};
  const std::optional<std::size_t> index = index_of(names, name);
  if (!index) return std::nullopt;
  Operand& operand = symbols_[name].operand;
  if (operand.exists()) return operand;
  operand = add_rows(Width::word);
  for (unsigned lane = 0; lane < warp_size; ++lane) {
    const Mask own = Mask{1} << lane;
    const Mask below = own - 1;
    kernel_.launch_bank.back().words[lane] = std::array{lane, own, below, below | own, ~(below | own), ~below}[*index];
  }
  return operand;
}

Operand KernelBuilder::reserved_shared() {
  Symbol& symbol = symbols_[reserved_shared_register];
  if (symbol.address == 0) {
    symbol = add_shared({.name = "scratch of cooperative groups", .alignment = 16, .bytes = reserved_shared_bytes});
    kernel_.shared.back().is_reserved = true;
  }
  return literal(symbol.address, Width::word);
}

std::optional<Operand> KernelBuilder::special_register(std::string_view name) {
  constexpr std::array<std::string_view, 4> of_thread{"%tid.x", "%tid.y", "%tid.z", "%warpid"};
  constexpr std::array<std::string_view, static_cast<std::size_t>(BlockRow::count)> of_block{
      "%ctaid.x",         "%ctaid.y",         "%ctaid.z",        "%smid",
      "%clusterid.x",     "%clusterid.y",     "%clusterid.z",    "%cluster_ctaid.x",
      "%cluster_ctaid.y", "%cluster_ctaid.z", "%cluster_ctarank"};
  if (const auto row = index_of(of_thread, name)) return make_operand(Bank::warp, Width::word, *row * sizeof(Row));
  if (const auto row = index_of(of_block, name)) return make_operand(Bank::block, Width::word, *row * sizeof(Row));
  if (const auto value = index_of(launch_registers, name)) {
    if (name.starts_with("%envreg")) {
      kernel_.grid_workspace = module_.grid_workspace();
      kernel_.stores_anywhere = true;  // No row holds that whole address.
    }
    const Width width = name == "%is_explicit_cluster" ? Width::predicate : Width::word;
    return launch_value({.slot = {static_cast<std::uint32_t>(*value * 4), 4}}, width);
  }
  if (name == reserved_shared_register) return reserved_shared();
  return lane_register(name);
}

std::optional<Symbol> KernelBuilder::module_symbol(std::string_view name) {
  if (const std::optional<Address> address = module_.address_of(name)) {
    if (const auto function = module_.function_number(name)) require(*function);
    return Symbol{.space = Space::global, .address = *address};
  }
  if (const auto known = symbols_.find(name); known != symbols_.end()) return known->second;
  const auto found = std::ranges::find(module_.unit().variables, name, &ptx::Variable::name);
  if (found == module_.unit().variables.end() || found->storage != ptx::Storage::shared) return std::nullopt;
  return symbols_[name] = add_shared(*found);
}

Symbol KernelBuilder::add_shared(const ptx::Variable& variable) {
  constexpr std::size_t most_slots = (1U << (shared_rank_shift - shared_slot_bits)) - 1;
  const std::uint32_t dynamic_offset = kernel_.shared[1].offset;
  if (variable.is_extern) return {.space = Space::shared, .address = (1U << shared_slot_bits) + dynamic_offset};
  const std::uint64_t offset = round_up(kernel_.static_shared_bytes, variable.alignment);
  if (offset + variable.bytes > dynamic_offset) {
    throw Rejection(Verdict::launch_error, "the kernel declares more static shared memory than a GPU allows");
  }
  kernel_.static_shared_bytes = static_cast<std::uint32_t>(offset + variable.bytes);
  if (kernel_.shared.size() < most_slots) {
    kernel_.shared.push_back(
        {fmt::format("shared `{}`", source_name(variable.name)), static_cast<std::uint32_t>(offset)});
  } else {
    kernel_.shared.back().name = "the last shared variables";
  }
  kernel_.shared.back().bytes = kernel_.static_shared_bytes - kernel_.shared.back().offset;
  return {.space = Space::shared, .address = ((kernel_.shared.size() - 1) << shared_slot_bits) + offset};
}

Symbol KernelBuilder::add_parameter(const ptx::Variable& variable) {
  const std::uint64_t offset = round_up(kernel_.parameter_bytes, variable.alignment);
  if (offset + variable.bytes > most_parameter_bytes) {
    throw Rejection(Verdict::launch_error, "the kernel's parameters are larger than a GPU allows");
  }
  kernel_.parameter_bytes = static_cast<std::uint32_t>(offset + variable.bytes);
  kernel_.parameters.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(variable.bytes)});
  return {.space = Space::parameter, .address = parameter_window + offset, .bytes = variable.bytes};
}

}  // namespace warpsmith::emulator
