#include "harness/emulator/decode/loaded_module.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <cstdlib>
#include <cstring>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/kernel_builder.hpp"
#include "harness/emulator/run/launch_values.hpp"

namespace warpsmith::emulator {
namespace {

bool needs_memory(const ptx::Variable& variable) {
  return !variable.is_extern &&
         (variable.storage == ptx::Storage::global || variable.storage == ptx::Storage::constant);
}

}  // namespace

std::string source_name(std::string_view symbol) {
  std::string name(symbol);
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                          &std::free);
  if (!plain) return name;
  name = plain.get();
  if (name.ends_with(')')) return name.substr(0, name.find('(', 1));
  const std::size_t scope = name.rfind("::");
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

LoadedModule::Variables::~Variables() {
  for (const auto& [name, extent] : extents) memory.release(start_of_slot(slot_of(extent.address)));
}

LoadedModule::LoadedModule(std::string_view ptx, Memory& memory, bool use_avx2, bool is_for_shadow)
    : unit_(ptx::parse(ptx)), use_avx2_(use_avx2), is_for_shadow_(is_for_shadow), variables_(memory) {
  for (std::size_t i = 0; i < unit_.functions.size(); ++i) function_numbers_[unit_.functions[i].name] = i;
  for (const ptx::Variable& variable : unit_.variables) {
    if (!needs_memory(variable)) continue;
    if (variables_.extents.contains(variable.name)) {
      throw Rejection(Verdict::unsupported, fmt::format("the PTX defines `{}` twice", variable.name));
    }
    const std::size_t slack = variable.alignment > allocation_alignment ? variable.alignment : 0;
    const Address address = memory.allocate(variable.bytes + slack, source_name(variable.name), bytes_of(variable.type),
                                            variable.storage == ptx::Storage::constant);
    variables_.extents[variable.name] = {slack > 0 ? round_up(address, slack) : address, variable.bytes};
  }
  for (const ptx::Variable& variable : unit_.variables) {
    if (needs_memory(variable)) initialise(variable);
  }
  if (ptx.find("%envreg") != std::string_view::npos) {
    const Address address = memory.allocate(grid_workspace_bytes, std::string(workspace_name), sizeof(std::uint32_t));
    variables_.extents[workspace_name] = {address, grid_workspace_bytes};
  }
}

void LoadedModule::initialise(const ptx::Variable& variable) {
  const std::size_t size = bytes_of(variable.type);
  Address to = variables_.extents.at(variable.name).address;
  for (const ptx::Initial& initial : variable.initial) {
    std::uint64_t bits = initial.number.bits_as(variable.type);
    if (!initial.symbol.empty()) {
      const std::optional<Address> address = address_of(initial.symbol);
      if (!address) {
        throw Rejection(Verdict::unsupported,
                        fmt::format("`{}` starts as the address of `{}`, which the emulator lacks",
                                    source_name(variable.name), source_name(initial.symbol)));
      }
      if (const auto function = function_number(initial.symbol)) pointed_to_.insert(*function);
      bits += *address;
      if (initial.byte_mask != 0) bits = (bits & initial.byte_mask) >> std::countr_zero(initial.byte_mask);
    }
    std::memcpy(variables_.memory.range(to, size).data(), &bits, std::min(size, sizeof bits));
    to += size;
  }
}

std::optional<Extent> LoadedModule::variable(const std::string& symbol) {
  const auto found = variables_.extents.find(symbol);
  if (found == variables_.extents.end()) return std::nullopt;
  return found->second;
}

std::optional<std::size_t> LoadedModule::function_number(std::string_view name) const {
  const auto found = function_numbers_.find(name);
  if (found == function_numbers_.end()) return std::nullopt;
  return found->second;
}

std::optional<Address> LoadedModule::address_of(std::string_view name) const {
  if (const auto function = function_number(name)) return function_window + *function * function_spacing;
  const auto found = variables_.extents.find(name);
  if (found == variables_.extents.end()) return std::nullopt;
  return found->second.address;
}

Kernel& LoadedModule::kernel(const std::string& symbol) {
  if (const auto known = kernels_.find(symbol); known != kernels_.end()) return known->second;
  const std::optional<std::size_t> number = function_number(symbol);
  if (!number || !unit_.functions[*number].is_kernel || !unit_.functions[*number].has_body) {
    throw Rejection(Verdict::launch_error, fmt::format("the device code has no kernel `{}`", symbol));
  }
  return kernels_.emplace(symbol, KernelBuilder(*this).build(*number)).first->second;
}

}  // namespace warpsmith::emulator
