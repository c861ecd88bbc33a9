#include <algorithm>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/flow.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/transfers.hpp"
#include "harness/emulator/run/addresses.hpp"
#include "harness/emulator/run/regions.hpp"

namespace warpsmith::emulator {
namespace {

Handler handler_for(Decoder& decoder, Type type, std::size_t count, const Reference& place, bool stores) {
  const TransferShape shape{bytes_of(type), count, place.space, place.base.width, stores};
  return decoder.kernel().uses_avx2 ? vector_transfer(shape) : portable_transfer(shape);
}

/// The modifiers that loads and stores share.
struct Transfer {
  explicit Transfer(Decoder& decoder) : Transfer(decoder, decoder.take("b128")) {}

  /// A 128-bit register is a vector of two.
  Transfer(Decoder& decoder, bool is_128_bits)
      : type(is_128_bits ? Type::b64 : decoder.take_type()),
        count(is_128_bits ? 2 : take_vector_size(decoder)),
        space(take_space(decoder)),
        ordering(take_ordering(decoder)) {
    if (type == Type::pred) decoder.refuse(type);
    take_cache_hints(decoder, 2);
  }

  [[nodiscard]] bool may_be_global() const { return space == Space::global || space == Space::generic; }

  Type type;
  std::size_t count;
  Space space;
  Ordering ordering;
};

/// A parameter at a fixed place is the same for the whole launch, and so a row of the launch bank.
bool load_fixed_parameter(Decoder& decoder, const Transfer& transfer, const Reference& from) {
  const std::uint32_t size = bytes_of(transfer.type);
  if (from.space != Space::parameter || from.base.bank != Bank::launch) return false;
  const std::optional<std::uint32_t> offset =
      parameter_offset(decoder.kernel(), from.displacement, size * transfer.count);
  if (!offset || *offset % size != 0) return false;
  std::uint32_t at = *offset;
  for (const ptx::Argument& element : decoder.elements(0, transfer.count)) {
    const Type held_as = decoder.register_bytes(element) == 8 ? Type::b64 : transfer.type;
    const LaunchValue value{.slot = {at, size}, .is_parameter = true, .is_signed = is_signed(transfer.type)};
    decoder.copy(decoder.destination(element, held_as),
                 decoder.function().owner().launch_value(value, width_of(held_as)));
    at += size;
  }
  return true;
}

Cost load_cost(const Transfer& transfer, const Reference& from, bool is_read_only) {
  const bool is_constant = from.space == Space::constant || from.space == Space::parameter;
  if (from.space == Space::frame || (is_constant && !from.base.is_register())) return costs::folded;
  if (from.space != Space::global && from.space != Space::generic) return {.latency = costs::shared_latency};
  return {.waits_for_global = true, .follows_stores = !is_read_only || transfer.ordering.is_strong};
}

void decode_load(Decoder& decoder) {
  const bool is_read_only = decoder.take("nc") || decoder.opcode() == "ldu";
  const bool bypasses_l1 = decoder.take_one_of({"cg", "cv"}).has_value();
  const Transfer transfer(decoder);
  const Reference from = decoder.reference(1, transfer.space);
  decoder.cost = load_cost(transfer, from, is_read_only);
  if (load_fixed_parameter(decoder, transfer, from)) return;

  const Type type = transfer.type;
  const std::vector<ptx::Argument> elements = decoder.elements(0, transfer.count);
  const auto needs_extending = [&](const ptx::Argument& element) {
    return bytes_of(type) < 8 && (decoder.register_bytes(element) == 8 || (is_signed(type) && bytes_of(type) < 4));
  };
  decltype(Instruction::out) results{};
  for (std::size_t i = 0; i < elements.size(); ++i) {
    results.at(i) =
        needs_extending(elements[i]) ? decoder.temporary(Width::word) : decoder.destination(elements[i], type);
  }
  emit_load(decoder, type, std::span(results).first(transfer.count), from);
  Instruction& instruction = decoder.last_emitted();
  instruction.ordering = transfer.ordering;
  instruction.polls = transfer.ordering.is_strong || bypasses_l1;
  instruction.is_read_only = is_read_only;
  instruction.reads_data = transfer.ordering.is_strong && !transfer.ordering.is_volatile && !transfer.ordering.acquires;
  decoder.kernel().is_order_sensitive |= instruction.polls && transfer.may_be_global();
  for (std::size_t i = 0; i < elements.size(); ++i) {
    if (!needs_extending(elements[i])) continue;
    decoder.assign_extended(elements[i], is_signed(type) ? extended(decoder, results.at(i), type) : results.at(i),
                            type);
  }
}

void decode_store(Decoder& decoder) {
  if (decoder.take("async")) return decode_remote_store(decoder);
  const Transfer transfer(decoder);
  const Reference to = decoder.reference(0, transfer.space);
  decoder.cost =
      to.space == Space::frame ? costs::folded : Cost{.latency = 4, .stores_global = transfer.may_be_global()};
  std::vector<Operand> values;
  for (const ptx::Argument& element : decoder.elements(1, transfer.count))
    values.push_back(decoder.low_part(element, transfer.type));
  emit_store(decoder, transfer.type, values, to);
  decoder.last_emitted().ordering = transfer.ordering;
  decoder.kernel().is_order_sensitive |= transfer.ordering.is_strong && transfer.may_be_global();
}

/// A GPU drops a prefetch of a bad address, so there is nothing to check either.
void prefetch(Decoder& decoder) {
  decoder.take_one_of({"L1", "L2", "L2::evict_last", "L2::evict_normal"});
  decoder.take("tensormap");
  std::ignore = decoder.reference(0, take_space(decoder));
  if (decoder.opcode() == "applypriority") decoder.argument(1);
}

/// Policies only steer caches.
void create_policy(Decoder& decoder) {
  decoder.take_one_of({"fractional", "range", "cvt"});
  decoder.take_one_of({"global", "L2"});
  while (decoder.take_one_of({"L2::evict_last", "L2::evict_normal", "L2::evict_first", "L2::evict_unchanged"})) {
  }
  decoder.argument(decoder.argument_count() - 1);
  decoder.cost = costs::folded;
  decoder.copy(decoder.destination(0, decoder.take_type()), decoder.literal(0, Width::wide));
}

constexpr auto opcodes = std::to_array<Opcode>({
    {"ld", decode_load},
    {"ldu", decode_load},
    {"st", decode_store},
    {"prefetch", prefetch},
    {"prefetchu", prefetch},
    {"applypriority", prefetch},
    {"createpolicy", create_policy},
});

}  // namespace

void emit_load(Decoder& decoder, Type type, std::span<const Operand> results, const Reference& from) {
  Instruction& instruction = decoder.emit(handler_for(decoder, type, results.size(), from, false), {}, {});
  std::ranges::copy(results, instruction.out.begin());
  instruction.flow = Flow::loads;
  set_address(decoder, instruction, from, bytes_of(type) * results.size());
}

void emit_store(Decoder& decoder, Type type, std::span<const Operand> values, const Reference& to) {
  Instruction& instruction = decoder.emit(handler_for(decoder, type, values.size(), to, true), {}, {});
  std::ranges::copy(values, instruction.in.begin() + 1);
  instruction.flow = Flow::stores;
  set_address(decoder, instruction, to, bytes_of(type) * values.size());
  note_store(decoder, to.space, instruction.bytes);
}

Space take_space(Decoder& decoder) {
  constexpr std::array spaces{Space::global,   Space::shared,    Space::shared,    Space::shared,   Space::local,
                              Space::constant, Space::parameter, Space::parameter, Space::parameter};
  const auto index = decoder.take_one_of(
      {"global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry", "param::func"});
  return index ? spaces.at(*index) : Space::generic;
}

std::size_t take_vector_size(Decoder& decoder) { return decoder.take("v2") ? 2 : decoder.take("v4") ? 4 : 1; }

Ordering take_ordering(Decoder& decoder) {
  Ordering ordering;
  decoder.take_one_of({"weak", "mmio"});
  const bool does_both = decoder.take_one_of({"acq_rel", "sc"}).has_value();
  ordering.acquires = does_both || decoder.take("acquire");
  ordering.releases = does_both || decoder.take("release");
  ordering.is_volatile = decoder.take("volatile");
  ordering.is_strong = decoder.take("relaxed") || ordering.is_volatile || ordering.acquires || ordering.releases;
  ordering.is_block_scoped = decoder.take_one_of({"cta", "cluster", "gpu", "gl", "sys"}).value_or(2) < 2;
  decoder.kernel().synchronises_through_memory |= ordering.acquires || ordering.releases;
  return ordering;
}

void take_cache_hints(Decoder& decoder, std::size_t policy_index) {
  while (decoder.take_one_of({"ca", "cg", "cs", "lu", "wb", "wt", "L1::evict_normal", "L1::evict_unchanged",
                              "L1::evict_first", "L1::evict_last", "L1::no_allocate", "L2::evict_normal",
                              "L2::evict_first", "L2::evict_last", "L2::64B", "L2::128B", "L2::256B"})) {
  }
  if (decoder.take("L2::cache_hint")) decoder.argument(policy_index);
}

void set_address(Decoder& decoder, Instruction& instruction, const Reference& reference, std::size_t bytes) {
  instruction.in[0] = reference.base;
  instruction.immediate = reference.displacement;
  instruction.spread = decoder.function().spread_of(reference.base);
  instruction.bytes = static_cast<std::uint8_t>(bytes);
  instruction.locate = locator_for(reference.space, reference.base.width, decoder.kernel().uses_avx2);
}

void note_store(Decoder& decoder, Space space, std::size_t bytes) {
  const auto note = [size = static_cast<std::uint32_t>(bytes)](std::uint32_t& smallest) {
    smallest = smallest == 0 ? size : std::min(smallest, size);
  };
  if (space == Space::shared || space == Space::generic) note(decoder.kernel().smallest_shared_store);
  if (space == Space::global || space == Space::generic) note(decoder.kernel().smallest_global_store);
}

Family memory_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
