#pragma once

#include <span>

#include "harness/emulator/decode/decoder.hpp"

/// The instruction table, a file for each family, and what one family needs of another.
namespace warpsmith::emulator {

using Family = std::span<const Opcode>;

[[nodiscard]] Family integer_opcodes();
[[nodiscard]] Family video_opcodes();
[[nodiscard]] Family bit_opcodes();
[[nodiscard]] Family float_opcodes();
[[nodiscard]] Family comparison_opcodes();
[[nodiscard]] Family conversion_opcodes();
[[nodiscard]] Family move_opcodes();
[[nodiscard]] Family memory_opcodes();
[[nodiscard]] Family atomic_opcodes();
[[nodiscard]] Family warp_opcodes();
[[nodiscard]] Family control_opcodes();
[[nodiscard]] Family matrix_opcodes();
[[nodiscard]] Family fence_opcodes();
[[nodiscard]] Family copy_opcodes();
[[nodiscard]] Family mbarrier_opcodes();
[[nodiscard]] Family cluster_opcodes();
[[nodiscard]] Family tensor_map_opcodes();

/// Of two rows with one name, the earlier counts.
inline constexpr std::array families{
    integer_opcodes, video_opcodes,  bit_opcodes,      float_opcodes,   comparison_opcodes, conversion_opcodes,
    move_opcodes,    memory_opcodes, atomic_opcodes,   warp_opcodes,    control_opcodes,    matrix_opcodes,
    fence_opcodes,   copy_opcodes,   mbarrier_opcodes, cluster_opcodes, tensor_map_opcodes};

// Opcodes such as `add` serve every type. Their rows are among the integers', which hand other types on.
void decode_float(Decoder& decoder, Type type);
void decode_half(Decoder& decoder, Type type);
void decode_packed_integer(Decoder& decoder, Type type);

/// A call of `vprintf` or `__assertfail`. False for any other function.
[[nodiscard]] bool decode_builtin_call(Decoder& decoder, std::string_view name, Call call);

// Each of these emits what it needs, and gives the operand that holds the result.
[[nodiscard]] Operand narrowed(Decoder& decoder, Operand wide);
[[nodiscard]] Operand widened(Decoder& decoder, Operand word, bool is_signed);
[[nodiscard]] Operand extended(Decoder& decoder, Operand word, Type type);  ///< From 8 or 16 bits to a word.
[[nodiscard]] Operand flushed(Decoder& decoder, Operand f32);
[[nodiscard]] Operand saturated(Decoder& decoder, Operand f32);
[[nodiscard]] Operand half_as_float(Decoder& decoder, Operand word, Type type);  ///< Of the lower half.
[[nodiscard]] Operand flushed_halves(Decoder& decoder, Operand word, Type type);
[[nodiscard]] Operand rectified_halves(Decoder& decoder, Operand word, Type type);
[[nodiscard]] Operand upper_half(Decoder& decoder, Operand word);
[[nodiscard]] Operand packed_halves(Decoder& decoder, Operand low, Operand high);

void emit_move(Decoder& decoder, Operand to, Operand from);  ///< Of a word or a wide value.

enum class Logic : std::uint8_t { both, either, differ };
void emit_logic(Decoder& decoder, Logic logic, Operand to, Operand a, Operand b);  ///< Of predicates.

enum class Rounding : std::uint8_t { nearest, zero, down, up };
[[nodiscard]] Rounding take_rounding(Decoder& decoder);

/// Has the last instruction round in this way.
void round_last(Decoder& decoder, Rounding rounding);

[[nodiscard]] Space take_space(Decoder& decoder);
[[nodiscard]] std::size_t take_vector_size(Decoder& decoder);
[[nodiscard]] Ordering take_ordering(Decoder& decoder);
void take_cache_hints(Decoder& decoder, std::size_t policy_index);

// A plain access to 1, 2 or 4 elements. Narrow ones are loaded with zeros above them.
void emit_load(Decoder& decoder, Type type, std::span<const Operand> results, const Reference& from);
void emit_store(Decoder& decoder, Type type, std::span<const Operand> values, const Reference& to);

/// Makes an instruction an access of `bytes` to an address.
void set_address(Decoder& decoder, Instruction& instruction, const Reference& reference, std::size_t bytes);

/// Tells the race checker how finely the kernel writes memory.
void note_store(Decoder& decoder, Space space, std::size_t bytes);

/// What instructions cost. Latencies are those of Volta to Hopper, in cycles.
namespace costs {

inline constexpr Cost folded{.is_folded = true};
inline constexpr Cost integer{.integer = 1, .latency = 4};
inline constexpr Cost wide_integer{.integer = 2, .latency = 8};
inline constexpr Cost fp32{.fp32 = 1, .latency = 4};
inline constexpr Cost fp64{.fp64 = 1, .latency = 8};
inline constexpr Cost fp16{.fp16 = 1, .latency = 6};
inline constexpr Cost special{.special = 1, .latency = 18};
inline constexpr Cost shuffle{.shuffle = 1, .latency = 24};
inline constexpr Cost branch{.latency = 8};
inline constexpr std::uint8_t shared_latency = 28;

[[nodiscard]] inline Cost integer_of(Type type) { return bytes_of(type) == 8 ? wide_integer : integer; }

}  // namespace costs
}  // namespace warpsmith::emulator
