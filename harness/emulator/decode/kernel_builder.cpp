#include "harness/emulator/decode/kernel_builder.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/function_builder.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t most_parameter_bytes = 32768;

template <std::size_t size>
std::optional<std::size_t> index_of(const std::array<std::string_view, size>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return found - names.begin();
}

}  // namespace

Kernel KernelBuilder::build(std::size_t entry) {
  const std::vector<ptx::Function>& functions = module_.unit().functions;
  if (!functions[entry].launch_demand.empty()) {
    throw Rejection(Verdict::unsupported,
                    fmt::format("the emulator does not support clusters (`{}`)", functions[entry].launch_demand));
  }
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

std::optional<Operand> KernelBuilder::special_register(std::string_view name) {
  constexpr std::array<std::string_view, 4> of_thread{"%tid.x", "%tid.y", "%tid.z", "%warpid"};
  constexpr std::array<std::string_view, 4> of_block{"%ctaid.x", "%ctaid.y", "%ctaid.z", "%smid"};
  constexpr std::array<std::string_view, std::tuple_size_v<ShapeValues>> of_launch{
      "%ntid.x",          "%ntid.y", "%ntid.z", "%nctaid.x", "%nctaid.y", "%nctaid.z", "%dynamic_smem_size",
      "%total_smem_size", "%nsmid",  "%nwarpid"};
  if (const auto row = index_of(of_thread, name)) return make_operand(Bank::warp, Width::word, *row * sizeof(Row));
  if (const auto row = index_of(of_block, name)) return make_operand(Bank::block, Width::word, *row * sizeof(Row));
  if (const auto value = index_of(of_launch, name)) {
    return launch_value({.slot = {static_cast<std::uint32_t>(*value * 4), 4}}, Width::word);
  }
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
  if (variable.is_extern) return {.space = Space::shared, .address = (1U << shared_slot_bits) + dynamic_shared_offset};
  const std::uint64_t offset = round_up(kernel_.static_shared_bytes, variable.alignment);
  const std::uint64_t slot = kernel_.shared.size();
  if (offset + variable.bytes > dynamic_shared_offset || slot >> (32 - shared_slot_bits) != 0) {
    throw Rejection(Verdict::launch_error, "the kernel declares more static shared memory than a GPU allows");
  }
  kernel_.static_shared_bytes = static_cast<std::uint32_t>(offset + variable.bytes);
  kernel_.shared.push_back({fmt::format("shared `{}`", source_name(variable.name)), static_cast<std::uint32_t>(offset),
                            static_cast<std::uint32_t>(variable.bytes)});
  return {.space = Space::shared, .address = (slot << shared_slot_bits) + offset};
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
