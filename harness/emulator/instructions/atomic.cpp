#include <algorithm>
#include <cstring>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/float_maths.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/addresses.hpp"

// A kernel with global atomics runs on one host thread, so that its results repeat. Plain accesses are then enough.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;

enum class Operation : std::uint8_t {
  add,
  least,
  greatest,
  both,
  either,
  differ,
  exchange,
  increment,
  decrement,
  compare_and_swap
};

/// `F` gives the new value from the old one, the operand, the second operand of `cas`, and the space.
template <class T, class F>
void update(Warp& warp, const Instruction& instruction, Mask lanes) {
  const std::size_t count = std::min<std::size_t>(instruction.bytes / sizeof(T), 4);
  Access access(instruction, AccessKind::atomic);
  for_each_part(warp, access, lanes, [&] {
    if (instruction.polls) note_poll(warp, access);
    const Operand second = count == 1 && instruction.in[2].exists() ? instruction.in[2] : instruction.in[1];
    bool has_changed = false;
    for (const unsigned lane : Lanes(access.lanes)) {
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
    }
    warp.block->changes += has_changed ? 1 : 0;
  });
}

template <class T, class F>
Handler updater(F /*function*/) {
  return update<T, F>;
}

template <class T>
Handler unsigned_handler(Operation operation) {
  switch (operation) {
    case Operation::add:
      return updater<T>([](T a, T b, T, Space) -> T { return a + b; });
    case Operation::both:
      return updater<T>([](T a, T b, T, Space) -> T { return a & b; });
    case Operation::either:
      return updater<T>([](T a, T b, T, Space) -> T { return a | b; });
    case Operation::differ:
      return updater<T>([](T a, T b, T, Space) -> T { return a ^ b; });
    case Operation::exchange:
      return updater<T>([](T, T b, T, Space) { return b; });
    case Operation::increment:
      return updater<T>([](T a, T b, T, Space) -> T { return a >= b ? 0 : a + 1; });
    case Operation::decrement:
      return updater<T>([](T a, T b, T, Space) -> T { return a == 0 || a > b ? b : a - 1; });
    default:
      return updater<T>([](T a, T b, T c, Space) { return a == b ? c : a; });
  }
}

template <class Format, class T, class F>
Handler half_updater(F /*function*/) {
  return updater<T>([](T a, T b, T, Space) {
    const auto half = [&](int shift) {
      return Format::encode(F{}(Format::decode(uint32_t{a} >> shift), Format::decode(uint32_t{b} >> shift)));
    };
    return static_cast<T>(half(0) | half(16) << 16);
  });
}

template <class Format, class T>
Handler half_handler(Operation operation) {
  if (operation == Operation::add) return half_updater<Format, T>([](float a, float b) { return a + b; });
  if (operation == Operation::least)
    return half_updater<Format, T>([](float a, float b) { return extreme_of<true>(a, b); });
  return half_updater<Format, T>([](float a, float b) { return extreme_of<false>(a, b); });
}

Handler handler_for(Decoder& decoder, Operation operation, Type type) {
  if (is_half(type) && operation <= Operation::greatest && decoder.take("noftz")) {
    return with_format(type, [&]<class Format>(Format) {
      return bytes_of(type) == 2 ? half_handler<Format, std::uint16_t>(operation)
                                 : half_handler<Format, uint32_t>(operation);
    });
  }
  if (type == Type::f64 && operation == Operation::add)
    return updater<double>([](double a, double b, double, Space) { return a + b; });
  if (type == Type::f32 && operation == Operation::add) {
    return updater<float>([](float a, float b, float, Space space) {
      return canonical(space == Space::global ? flush(flush(a) + flush(b)) : a + b);
    });
  }
  Handler handler = nullptr;
  with_integer(decoder, type, [&]<class T>(T) {
    handler = operation == Operation::least      ? updater<T>([](T a, T b, T, Space) { return std::min(a, b); })
              : operation == Operation::greatest ? updater<T>([](T a, T b, T, Space) { return std::max(a, b); })
                                                 : unsigned_handler<std::make_unsigned_t<T>>(operation);
  });
  return handler;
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

void atomic(Decoder& decoder) {
  const std::size_t address_index = decoder.opcode() == "atom" ? 1 : 0;
  const auto operation = static_cast<Operation>(
      decoder.require_one_of({"add", "min", "max", "and", "or", "xor", "exch", "inc", "dec", "cas"}));
  const Type type = decoder.take_type();
  const std::size_t count = operation == Operation::compare_and_swap ? 1 : take_vector_size(decoder);
  Instruction built{.run = handler_for(decoder, operation, type),
                    .line = decoder.statement().line,
                    .ordering = take_ordering(decoder)};
  built.ordering.is_strong = built.ordering.is_atomic = true;
  built.ordering.compares = operation == Operation::compare_and_swap;
  take_cache_hints(decoder, decoder.argument_count() - 1);
  const Reference place = decoder.reference(address_index, take_space(decoder));
  set_address(decoder, built, place, bytes_of(type) * count);

  const std::vector<ptx::Argument> values = decoder.elements(address_index + 1, count);
  for (std::size_t i = 0; i < count; ++i) built.in.at(i + 1) = decoder.source(values[i], type);
  if (operation == Operation::compare_and_swap) built.in[2] = decoder.source(address_index + 2, type);
  if (address_index > 0) {
    const std::vector<ptx::Argument> results = decoder.elements(0, count);
    for (std::size_t i = 0; i < count; ++i) {
      built.out.at(i) = decoder.destination(results[i], type);
      built.polls |= decoder.function().is_used_again(results[i].name);
    }
  }
  note_store(decoder, place.space, built.bytes);
  excuse_peeks(decoder, built);
  decoder.kernel().code.push_back(built);

  // ptxas turns an atomic whose result is unused into a reduction, for which nothing waits.
  const bool may_be_global = place.space != Space::shared;
  const bool is_float = type == Type::f32 || type == Type::f64 || is_half(type);
  const bool adds_floats = is_float && operation == Operation::add;
  const std::size_t numbers = is_half(type) ? count * bytes_of(type) / 2 : count;
  decoder.kernel().is_order_sensitive |= may_be_global;
  decoder.cost = {.flops = static_cast<std::uint8_t>(adds_floats ? numbers : 0),
                  .latency = static_cast<std::uint8_t>(built.polls && !may_be_global ? 2 * costs::shared_latency : 4),
                  .adds_floats = adds_floats,
                  .waits_for_global = may_be_global && built.polls,
                  .follows_stores = may_be_global,
                  .stores_global = may_be_global};
}

void run_fence(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (Observer* observer : warp.block->observers) observer->fence(warp, lanes, instruction.ordering);
}

void fence(Decoder& decoder) {
  Ordering ordering = take_ordering(decoder);
  if (!ordering.acquires && !ordering.releases) ordering.acquires = ordering.releases = true;
  decoder.kernel().synchronises_through_memory = true;
  decoder.cost = {
      .latency = costs::shared_latency, .waits_for_global = !ordering.is_block_scoped, .follows_stores = true};
  decoder.emit(run_fence, {}, {}).ordering = ordering;
}

constexpr auto opcodes =
    std::to_array<Opcode>({{"atom", atomic}, {"red", atomic}, {"fence", fence}, {"membar", fence}});

}  // namespace

Family atomic_opcodes() { return opcodes; }

}  // namespace warpsmith::emulator
