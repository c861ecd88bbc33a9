#include <algorithm>
#include <bit>
#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/addresses.hpp"

// A kernel with global atomics runs on one host thread, so that its results repeat. Plain accesses are then enough.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;

/// Lanes take their turns the way that warps do. A GPU promises no order.
template <class Visit>
void each_in_turn(const Warp& warp, Mask lanes, Visit visit) {
  const bool goes_backwards = warp.block->grid.schedule.reverses_warps;
  while (lanes != 0) {
    const unsigned lane = goes_backwards ? std::bit_width(lanes) - 1 : first_lane(lanes);
    lanes &= ~(Mask{1} << lane);
    visit(lane);
  }
}

/// `F` gives the new value from the old one, the operand, the second operand of `cas`, and the space.
template <class T, class F>
void update(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::size_t count = std::min<std::size_t>(instruction.bytes / sizeof(T), 4);
  Access access(instruction, AccessKind::atomic);
  for_each_part(warp, access, lanes, [&] {
    if (instruction.polls) note_poll(warp, access);
    const Operand second = count == 1 && instruction.in[2].exists() ? instruction.in[2] : instruction.in[1];
    bool has_changed = false;
    each_in_turn(warp, access.lanes, [&](unsigned lane) {
      std::array<T, 4> old{};
      for (std::size_t i = 0; i < count; ++i) {
        std::byte* place = access.host + access.offsets[lane] + i * sizeof(T);
        std::memcpy(&old[i], place, sizeof(T));
        const T value = F{}(old[i], LaneReader<T>(warp, instruction.in[i + 1])[lane], LaneReader<T>(warp, second)[lane],
                            access.space);
        std::memcpy(place, &value, sizeof(T));
        has_changed |= to_stored(value) != to_stored(old[i]);
      }
      for (std::size_t i = 0; i < count && instruction.out[i].exists(); ++i)
        warp.row<Stored<T>>(instruction.out[i])[lane] = to_stored(old[i]);
    });
    warp.block->changes += has_changed ? 1 : 0;
  });
}

template <class T, class F>
void reduce_bytes(std::byte* to, const std::byte* from, uint32_t bytes) {
  for (uint32_t at = 0; at < bytes; at += sizeof(T)) {
    T old;
    T operand;
    std::memcpy(&old, to + at, sizeof(T));
    std::memcpy(&operand, from + at, sizeof(T));
    const T value = F{}(old, operand, operand, Space::global);
    std::memcpy(to + at, &value, sizeof(T));
  }
}

/// One operation on one type, as an instruction and as a bulk copy.
struct Updater {
  Handler run = nullptr;
  Mover reduce = nullptr;
};

template <class T, class F>
Updater updater(F /*function*/) {
  return {update<T, F>, reduce_bytes<T, F>};
}

template <class T>
Updater unsigned_updater(Update operation) {
  switch (operation) {
    case Update::add:
      return updater<T>([](T a, T b, T, Space) -> T { return a + b; });
    case Update::both:
      return updater<T>([](T a, T b, T, Space) -> T { return a & b; });
    case Update::either:
      return updater<T>([](T a, T b, T, Space) -> T { return a | b; });
    case Update::differ:
      return updater<T>([](T a, T b, T, Space) -> T { return a ^ b; });
    case Update::exchange:
      return updater<T>([](T, T b, T, Space) { return b; });
    case Update::increment:
      return updater<T>([](T a, T b, T, Space) -> T { return a >= b ? 0 : a + 1; });
    case Update::decrement:
      return updater<T>([](T a, T b, T, Space) -> T { return a == 0 || a > b ? b : a - 1; });
    default:
      return updater<T>([](T a, T b, T c, Space) { return a == b ? c : a; });
  }
}

template <class Format, class T, class F>
Updater half_updater(F /*function*/) {
  return updater<T>([](T a, T b, T, Space) {
    const auto half = [&](int shift) {
      return Format::encode(F{}(Format::decode(uint32_t{a} >> shift), Format::decode(uint32_t{b} >> shift)));
    };
    return static_cast<T>(half(0) | half(16) << 16);
  });
}

template <class Format, class T>
Updater half_updater_for(Update operation) {
  if (operation == Update::add) return half_updater<Format, T>([](float a, float b) { return a + b; });
  if (operation == Update::least)
    return half_updater<Format, T>([](float a, float b) { return extreme_of<true>(a, b); });
  return half_updater<Format, T>([](float a, float b) { return extreme_of<false>(a, b); });
}

template <class T>
Updater integer_updater(Update operation) {
  if (operation == Update::least) return updater<T>([](T a, T b, T, Space) { return std::min(a, b); });
  if (operation == Update::greatest) return updater<T>([](T a, T b, T, Space) { return std::max(a, b); });
  return unsigned_updater<std::make_unsigned_t<T>>(operation);
}

/// Empty if there is none.
Updater updater_for(Update operation, Type type) {
  if (is_half(type) && operation <= Update::greatest) {
    return with_format(type, [&]<class Format>(Format) {
      return bytes_of(type) == 2 ? half_updater_for<Format, std::uint16_t>(operation)
                                 : half_updater_for<Format, uint32_t>(operation);
    });
  }
  if (type == Type::f64 && operation == Update::add)
    return updater<double>([](double a, double b, double, Space) { return a + b; });
  if (type == Type::f32 && operation == Update::add) {
    return updater<float>([](float a, float b, float, Space space) {
      return canonical(space == Space::global ? flush(flush(a) + flush(b)) : a + b);
    });
  }
  if (type == Type::b16) return integer_updater<std::uint16_t>(operation);
  if (type == Type::b32 || type == Type::u32) return integer_updater<uint32_t>(operation);
  if (type == Type::b64 || type == Type::u64) return integer_updater<std::uint64_t>(operation);
  if (type == Type::s32) return integer_updater<std::int32_t>(operation);
  return type == Type::s64 ? integer_updater<std::int64_t>(operation) : Updater{};
}

Updater require_updater(Decoder& decoder, Update operation, Type type) {
  if (is_half(type)) decoder.take("noftz");
  const Updater found = updater_for(operation, type);
  if (found.run == nullptr) decoder.refuse(type);
  return found;
}

/// A 128-bit value is two operands: in[1] and in[2] are stored, unless it compares and in[3] and in[4] differ.
void exchange_128_bits(Warp& warp, const Instruction& instruction, Mask lanes) {
  using Pair = std::array<std::uint64_t, 2>;
  Access access(instruction, AccessKind::atomic);
  for_each_part(warp, access, lanes, [&] {
    if (instruction.polls) note_poll(warp, access);
    each_in_turn(warp, access.lanes, [&](unsigned lane) {
      const auto pair_at = [&](std::size_t i) {
        return Pair{warp.value(instruction.in[i], lane), warp.value(instruction.in[i + 1], lane)};
      };
      std::byte* place = access.host + access.offsets[lane];
      Pair old;
      std::memcpy(old.data(), place, sizeof old);
      const Pair value = !instruction.ordering.compares || old == pair_at(3) ? pair_at(1) : old;
      std::memcpy(place, value.data(), sizeof value);
      warp.block->changes += value != old ? 1 : 0;
      for (std::size_t i = 0; i < old.size(); ++i) warp.row<std::uint64_t>(instruction.out[i])[lane] = old[i];
    });
  });
}

/// What an atomic works on. Eight halves are taken as four pairs.
struct Layout {
  Type type{};
  std::size_t count = 1;
  bool is_128_bits = false;
  bool has_eight_halves = false;
};

Layout take_layout(Decoder& decoder) {
  if (decoder.take("b128")) return {.type = Type::b64, .count = 2, .is_128_bits = true};
  const Type type = decoder.take_type();
  if (!decoder.take("v8")) return {type, take_vector_size(decoder)};
  if (type != Type::f16 && type != Type::bf16) decoder.refuse(type);
  return {.type = type == Type::f16 ? Type::f16x2 : Type::bf16x2, .count = 4, .has_eight_halves = true};
}

std::vector<Operand> take_values(Decoder& decoder, std::size_t index, const Layout& layout) {
  const std::vector<ptx::Argument> parts = decoder.elements(index, layout.has_eight_halves ? 8 : layout.count);
  std::vector<Operand> values;
  values.reserve(layout.count);
  for (std::size_t i = 0; i < layout.count; ++i) {
    values.push_back(layout.has_eight_halves ? packed_halves(decoder, decoder.source(parts[2 * i], Type::b16),
                                                             decoder.source(parts[2 * i + 1], Type::b16))
                                             : decoder.source(parts[i], layout.type));
  }
  return values;
}

/// A plain load just before an atomic on its address is a first guess, as in `if (x > *top) atomicMax(top, x)`.
void excuse_peeks(Decoder& decoder, const Instruction& atomic) {
  constexpr std::size_t reach = 64;
  const std::span<Instruction> code = decoder.function().code_since_barrier();
  for (Instruction& earlier : code.last(std::min(code.size(), reach))) {
    const bool is_load = earlier.bytes > 0 && earlier.out[0].exists();
    if (is_load && earlier.in[0] == atomic.in[0] && earlier.immediate == atomic.immediate)
      earlier.ordering.is_strong = true;
  }
}

/// Such as `atomicAdd(p, 0)`, or `atomicExch(p, 0)`, which takes a value and clears its place for the next call.
bool stands_for_a_load(Decoder& decoder, Update operation, const std::vector<Operand>& values) {
  if (operation == Update::exchange) return values.size() == 1 && values[0].bank == Bank::launch;
  if (operation == Update::compare_and_swap) return values.size() == 2 && values[0] == values[1];
  const bool zero_is_neutral = operation == Update::add || operation == Update::either || operation == Update::differ;
  return zero_is_neutral && values.size() == 1 && values[0] == decoder.literal(0, values[0].width);
}

void atomic(Decoder& decoder) {
  if (decoder.opcode() == "red" && decoder.take("async")) return decode_remote_store(decoder);
  const std::size_t address_index = decoder.opcode() == "atom" ? 1 : 0;
  const Update operation = take_update(decoder);
  const bool compares = operation == Update::compare_and_swap;
  const Layout layout = take_layout(decoder);
  const auto [type, count, is_128_bits, has_eight_halves] = layout;
  if (is_128_bits ? address_index == 0 || (!compares && operation != Update::exchange) : compares && count > 1) {
    decoder.refuse("it cannot be this wide");
  }
  Instruction built{.run = is_128_bits ? exchange_128_bits : require_updater(decoder, operation, type).run,
                    .line = decoder.statement().line,
                    .ordering = take_ordering(decoder)};
  built.ordering.is_strong = built.ordering.is_atomic = true;
  built.ordering.compares = compares;
  take_cache_hints(decoder, decoder.argument_count() - 1);
  const Reference place = decoder.reference(address_index, take_space(decoder));
  set_address(decoder, built, place, bytes_of(type) * count);

  std::vector<Operand> values = take_values(decoder, address_index + 1, layout);
  if (compares) {
    const std::vector<Operand> swapped = take_values(decoder, address_index + 2, layout);
    values.insert(is_128_bits ? values.begin() : values.end(), swapped.begin(), swapped.end());
  }
  std::ranges::copy(values, built.in.begin() + 1);
  const auto results =
      address_index > 0 ? decoder.elements(0, has_eight_halves ? 8 : count) : std::vector<ptx::Argument>();
  for (std::size_t i = 0; i < std::min(count, results.size()); ++i) {
    built.out.at(i) = decoder.destination(results[has_eight_halves ? 2 * i : i], type);
  }
  built.polls = is_128_bits || std::ranges::any_of(results, [&](const auto& result) {
                  return decoder.function().is_used_again(result.name);
                });
  built.reads_data = built.polls && !built.ordering.acquires && !built.ordering.releases &&
                     stands_for_a_load(decoder, operation, values);
  note_store(decoder, place.space, built.bytes);
  excuse_peeks(decoder, built);
  decoder.kernel().code.push_back(built);
  for (std::size_t i = 1; i < results.size() && layout.has_eight_halves; i += 2) {
    decoder.assign(decoder.destination(results[i], Type::b16), upper_half(decoder, built.out.at(i / 2)));
  }

  // ptxas turns an atomic whose result is unused into a reduction, for which nothing waits.
  const bool may_be_global = place.space != Space::shared;
  const bool is_float = type == Type::f32 || type == Type::f64 || is_half(type);
  const bool adds_floats = is_float && operation == Update::add;
  const std::size_t numbers = is_half(type) ? count * bytes_of(type) / 2 : count;
  decoder.kernel().is_order_sensitive |= may_be_global;
  decoder.cost = {.flops = static_cast<std::uint8_t>(adds_floats ? numbers : 0),
                  .latency = static_cast<std::uint8_t>(built.polls && !may_be_global ? 2 * costs::shared_latency : 4),
                  .adds_floats = adds_floats,
                  .waits_for_global = may_be_global && built.polls,
                  .follows_stores = may_be_global,
                  .stores_global = may_be_global};
}

constexpr auto opcodes = std::to_array<Opcode>({{"atom", atomic, Nature::atomic}, {"red", atomic, Nature::atomic}});

}  // namespace

Update take_update(Decoder& decoder) {
  return static_cast<Update>(
      decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas"}));
}

Mover reducer_for(Update update, Type type) { return updater_for(update, type).reduce; }

Reducer take_reducer(Decoder& decoder) {
  const Update update = take_update(decoder);
  const Type type = decoder.take_type();
  return {require_updater(decoder, update, type).reduce, type};
}

Family atomic_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
