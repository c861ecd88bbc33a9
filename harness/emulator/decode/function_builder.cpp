#include "harness/emulator/decode/function_builder.hpp"

#include <fmt/core.h>

#include <charconv>
#include <set>

#include "harness/base/finding.hpp"
#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/instructions/matrix/warpgroup.hpp"
#include "harness/emulator/observers/shadow/step.hpp"
#include "harness/emulator/run/regions.hpp"

namespace warpsmith::emulator {
namespace {

constexpr std::uint64_t most_local_arrays = 2047;  // Their addresses must fit in 32 bits.

/// NVVM puts all of a function's local variables in one, and takes the address of each as `add.u64 x, %SPL, offset`.
/// Any further offset is added by an `add.s64`.
std::optional<std::uint64_t> start_of_local_array(const ptx::Statement& statement) {
  const std::vector<ptx::Argument>& operands = statement.arguments;
  const bool matches = statement.kind == ptx::Statement::Kind::instruction && statement.name == "add" &&
                       operands.size() == 3 && (operands[1].name == "%SPL" || operands[1].name == "%SP") &&
                       operands[2].kind == ptx::Argument::Kind::number &&
                       statement.modifiers == std::vector<std::string_view>{"u64"};
  return matches ? std::optional(operands[2].number.bits) : std::nullopt;
}

}  // namespace

Width width_of(ptx::Type type) {
  if (type == ptx::Type::pred) return Width::predicate;
  return bytes_of(type) <= 4 ? Width::word : bytes_of(type) == 8 ? Width::wide : Width::none;
}

Function FunctionBuilder::build() {
  const std::size_t first_charge = kernel_.charges.size();
  function_.first_segment = open_segment();
  segment_start_ = after_barrier_ = static_cast<std::uint32_t>(kernel_.code.size());
  collect_labels();
  for (const ptx::Variable& result : source_.results) function_.results.push_back(add_to_frame(result));
  for (const ptx::Variable& parameter : source_.parameters) {
    if (is_kernel()) {
      Symbol& symbol = scopes_[0].symbols[std::string(parameter.name)] = owner_.add_parameter(parameter);
      symbol.address += tag_of(kernel_.parameters.size());
    } else {
      function_.parameters.push_back(add_to_frame(parameter));
    }
  }
  for (const ptx::Statement& statement : source_.body) add(statement);
  kernel_.code.push_back({.line = line_});
  end_segment(is_kernel() ? Ending::exit : Ending::leave);
  function_.end_segment = open_segment();

  for (std::uint32_t i = function_.first_segment; i < function_.end_segment; ++i) {
    Segment::for_each_edge(kernel_.segments[i], [&](Edge& edge) { edge.to = label_segments_[edge.to]; });
  }
  const std::span<Charge> charges = std::span(kernel_.charges).subspan(first_charge);
  for (const Charge& charge : charges) {
    ++kernel_.segments[charge.issued_in].instructions;
    kernel_.segments[charge.runs_in].flops += charge.cost.flops;
    kernel_.segments[charge.runs_in].float_additions += charge.cost.adds_floats ? 1 : 0;
  }
  find_memory_roles(kernel_, charges, registers_.size());
  rank_edges(kernel_, function_);
  guard_matrix_results(kernel_, function_, registers_.size());
  remove_copies(kernel_, function_, registers_.size());
  fuse_scaled_sums(kernel_, function_, registers_.size(), forms_);
  fuse_products(kernel_, function_, registers_.size());
  find_kept_spreads(kernel_, function_);
  place_registers(kernel_, function_, registers_);
  sum_up_rows(kernel_, function_);
  return std::move(function_);
}

void FunctionBuilder::collect_labels() {
  scopes_.emplace_back();
  std::size_t scope = 0;
  for (const ptx::Statement& statement : source_.body) {
    if (statement.kind == ptx::Statement::Kind::open_scope) {
      scopes_.push_back({.parent = scope});
      scope = scopes_.size() - 1;
    }
    if (statement.kind == ptx::Statement::Kind::close_scope) scope = scopes_[scope].parent;
    if (statement.kind == ptx::Statement::Kind::label) scopes_[scope].labels[statement.name] = new_label();
    if (statement.kind == ptx::Statement::Kind::targets) scopes_[scope].targets[statement.name] = &statement.arguments;
  }
}

std::optional<FunctionBuilder::Label> FunctionBuilder::find_label(std::string_view name) const {
  for (std::size_t scope = scope_;; scope = scopes_[scope].parent) {
    if (const auto found = scopes_[scope].labels.find(name); found != scopes_[scope].labels.end()) return found->second;
    if (scope == 0) return std::nullopt;
  }
}

const std::vector<ptx::Argument>* FunctionBuilder::find_targets(std::string_view name) const {
  for (std::size_t scope = scope_;; scope = scopes_[scope].parent) {
    if (const auto found = scopes_[scope].targets.find(name); found != scopes_[scope].targets.end())
      return found->second;
    if (scope == 0) return nullptr;
  }
}

std::optional<Symbol> FunctionBuilder::find_in_ranges(Scope& scope, std::string_view name) {
  const bool is_half = name.ends_with(".x") || name.ends_with(".y");
  const std::string_view whole = is_half ? name.substr(0, name.size() - 2) : name;
  for (std::size_t split = whole.find_last_not_of("0123456789") + 1; split < whole.size(); ++split) {
    const auto range = scope.ranges.find(whole.substr(0, split));
    std::uint64_t number = ~std::uint64_t{0};
    std::from_chars(whole.data() + split, whole.data() + whole.size(), number);
    if (range == scope.ranges.end() || number >= range->second->range) continue;
    if (is_half && range->second->type != ptx::Type::b128) continue;
    const ptx::Type type = is_half ? ptx::Type::b64 : range->second->type;
    return scope.symbols[std::string(name)] = {.operand = new_register(width_of(type)), .bytes = bytes_of(type)};
  }
  return std::nullopt;
}

std::optional<Symbol> FunctionBuilder::find(std::string_view name) {
  const std::string key(name);
  for (std::size_t index = scope_;; index = scopes_[index].parent) {
    Scope& scope = scopes_[index];
    if (const auto found = scope.symbols.find(key); found != scope.symbols.end()) return found->second;
    if (const std::optional<Symbol> found = find_in_ranges(scope, name)) return found;
    if (index == 0) break;
  }
  if (const std::optional<Operand> special = owner_.special_register(name)) return Symbol{*special};
  return owner_.module_symbol(name);
}

Operand FunctionBuilder::new_register(Width width) {
  if (width == Width::none) throw Rejection(Verdict::unsupported, "the emulator does not support `.b128`", line_);
  if (registers_.size() > Operand::largest_offset) throw Rejection(Verdict::unsupported, "the kernel is too large");
  registers_.push_back(width);
  return make_operand(Bank::registers, width, registers_.size() - 1);
}

std::uint16_t FunctionBuilder::spread_of(Operand base) {
  // Registers that share a spread only make each other slower.
  const auto [known, is_new] =
      spreads_.try_emplace({base.bank, base.offset}, static_cast<std::uint16_t>(kernel_.spread_count));
  if (is_new) ++kernel_.spread_count;
  return known->second;
}

bool FunctionBuilder::is_used_again(std::string_view name) {
  if (mentions_.empty()) {
    for (const ptx::Statement& statement : source_.body) {
      for (const ptx::Argument& argument : statement.arguments) {
        ++mentions_[argument.name];
        for (const ptx::Argument& part : argument.parts) ++mentions_[part.name];
      }
    }
  }
  return name != "_" && mentions_[name] != 1;
}

Slot FunctionBuilder::add_to_frame(const ptx::Variable& variable) {
  if (variable.storage == ptx::Storage::reg) {
    throw Rejection(Verdict::unsupported, "the emulator does not support functions with `.reg` parameters");
  }
  const std::uint64_t offset = round_up(function_.local_bytes, variable.alignment);
  if (offset + variable.bytes > largest_stack) {
    throw Rejection(Verdict::launch_error, "the kernel needs more than 512 KiB of local memory for each thread", line_);
  }
  function_.local_bytes = static_cast<std::uint32_t>(offset + variable.bytes);
  function_.local_alignment = std::max(function_.local_alignment, variable.alignment);
  scopes_[scope_].symbols[std::string(variable.name)] = {
      .space = Space::frame, .address = offset, .bytes = variable.bytes};
  return {static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(variable.bytes)};
}

void FunctionBuilder::declare(const ptx::Variable& variable, int line) {
  Scope& scope = scopes_[scope_];
  const std::string name(variable.name);
  if (variable.storage == ptx::Storage::shared) {
    scope.symbols[name] = owner_.add_shared(variable);
  } else if (variable.storage == ptx::Storage::local || variable.storage == ptx::Storage::param) {
    const Slot slot = add_to_frame(variable);
    if (variable.name.starts_with("__local_depot")) find_local_arrays(slot);
  } else if (variable.storage != ptx::Storage::reg) {
    throw Rejection(Verdict::unsupported,
                    fmt::format("the emulator does not support the global `{}` in a function", name), line);
  } else if (variable.range > 0) {
    scope.ranges[variable.name] = &variable;
  } else {
    // A 128-bit register is a vector of two.
    const bool is_pair = variable.type == ptx::Type::b128;
    const ptx::Type type = is_pair ? ptx::Type::b64 : variable.type;
    const std::uint32_t count = is_pair ? 2 : variable.vector_size;
    for (std::uint32_t i = 0; i < count; ++i) {
      const std::string element = count == 1 ? name : name + '.' + "xyzw"[i];
      scope.symbols[element] = {.operand = new_register(width_of(type)), .bytes = bytes_of(type)};
    }
  }
}

void FunctionBuilder::find_local_arrays(Slot depot) {
  std::set<std::uint64_t> starts;
  for (const ptx::Statement& statement : source_.body) {
    if (const auto start = start_of_local_array(statement); start && *start < depot.bytes) starts.insert(*start);
  }
  std::size_t first = 1;
  for (const Function& other : kernel_.functions) first = std::max(first, other.first_array + other.arrays.size());
  if (!function_.arrays.empty() || first + starts.size() > most_local_arrays) return;
  function_.first_array = static_cast<std::uint32_t>(first);
  depot_offset_ = depot.offset;
  for (auto start = starts.begin(); start != starts.end(); ++start) {
    const std::uint64_t end = std::next(start) != starts.end() ? *std::next(start) : depot.bytes;
    function_.arrays.push_back(
        {static_cast<std::uint32_t>(depot.offset + *start), static_cast<std::uint32_t>(end - *start)});
  }
}

std::optional<ptx::Statement> FunctionBuilder::with_array_number(const ptx::Statement& statement) const {
  const std::optional<std::uint64_t> start = start_of_local_array(statement);
  if (!start) return std::nullopt;
  const auto array = std::ranges::find(function_.arrays, depot_offset_ + *start, &Slot::offset);
  if (array == function_.arrays.end()) return std::nullopt;
  ptx::Statement numbered = statement;
  numbered.arguments[2].number.bits += tag_of(function_.first_array + (array - function_.arrays.begin()));
  return numbered;
}

void FunctionBuilder::add(const ptx::Statement& statement) {
  if (statement.line != 0) line_ = statement.line;
  switch (statement.kind) {
    case ptx::Statement::Kind::open_scope:
      scope_ = ++scopes_opened_;
      break;
    case ptx::Statement::Kind::close_scope:
      scope_ = scopes_[scope_].parent;
      break;
    case ptx::Statement::Kind::declaration:
      return declare(source_.variables[statement.variable], statement.line);
    case ptx::Statement::Kind::label:
      return place(scopes_[scope_].labels.at(statement.name));
    case ptx::Statement::Kind::instruction:
      if (const std::optional<ptx::Statement> numbered = with_array_number(statement)) {
        add_instruction(*numbered);
      } else {
        add_instruction(statement);
      }
      kernel_.charges.back().statement = &statement;
      break;
    case ptx::Statement::Kind::targets:
      break;
  }
}

void FunctionBuilder::add_instruction(const ptx::Statement& statement) {
  Decoder decoder(*this, statement);
  Charge charge{.line = statement.line, .issued_in = open_segment()};
  charge.first = static_cast<std::uint32_t>(kernel_.code.size());

  // Compilers guard little but branches. Making every other guard a branch too keeps guards out of the inner loop.
  std::optional<Label> after;
  if (statement.guard && statement.name != "bra") {
    after = new_label();
    branch(decoder.guard(), !statement.guard->negated, *after, statement.line).is_guard = true;
  }
  charge.runs_in = open_segment();
  owner_.module().is_for_shadow() ? shadow::decode_with_steps(decoder) : decoder.decode();
  charge.cost = decoder.cost;
  charge.end = static_cast<std::uint32_t>(kernel_.code.size());
  find_flows(kernel_, statement, std::span(kernel_.code).subspan(charge.first));
  note_form(statement, std::span(kernel_.code).subspan(charge.first), forms_);
  kernel_.charges.push_back(charge);
  if (after) place(*after);
}

FunctionBuilder::Label FunctionBuilder::new_label() {
  label_segments_.push_back(function_.first_segment);
  return static_cast<Label>(label_segments_.size() - 1);
}

void FunctionBuilder::place(Label label) {
  const bool has_charges = !kernel_.charges.empty() && kernel_.charges.back().runs_in == open_segment();
  if (segment_start_ != kernel_.code.size() || has_charges) {
    kernel_.code.push_back({.line = line_});
    end_segment(Ending::jump);
  }
  label_segments_[label] = open_segment();
}

Segment& FunctionBuilder::end_segment(Ending ending) {
  const auto end = static_cast<std::uint32_t>(kernel_.code.size());
  const Label next = new_label();
  kernel_.segments.push_back({.first = segment_start_, .last = end - 1, .ending = ending, .next = {next}});
  label_segments_[next] = open_segment();
  segment_start_ = end;
  if (ending == Ending::barrier) after_barrier_ = end;
  return kernel_.segments.back();
}

Segment& FunctionBuilder::branch(Operand condition, bool negated, Label label, int line) {
  kernel_.code.push_back({.in = {condition}, .line = line});
  Segment& segment = end_segment(Ending::branch);
  segment.taken.to = label;
  if (negated) std::swap(segment.taken, segment.next);
  return segment;
}

}  // namespace warpsmith::emulator
