#pragma once

#include <type_traits>
#include <utility>

#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/run/warp.hpp"

// Makes an instruction of a plain function of one lane's values, such as `[](float a, float b) { return a + b; }`.
// The function's signature gives the operands' widths, and `bool` stands for a predicate.
//
// The `vector` forms run all 32 lanes and keep those that are on, so their functions must be harmless for any bits.
// The `scalar` forms run only the lanes that are on, and compile much faster.

// A result may take the row of an operand, but never overlaps one in part.
#ifdef __clang__
#define WARPSMITH_LANES_ARE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define WARPSMITH_LANES_ARE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace warpsmith::emulator {

template <class T>
using Stored = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
inline constexpr Width width_for = std::is_same_v<T, bool> ? Width::predicate
                                   : sizeof(T) == 8        ? Width::wide
                                                           : Width::word;

/// What a literal must be read as.
template <class T>
inline constexpr Type type_for = std::is_same_v<T, bool>     ? Type::pred
                                 : std::is_same_v<T, float>  ? Type::f32
                                 : std::is_same_v<T, double> ? Type::f64
                                 : sizeof(T) == 8            ? Type::b64
                                                             : Type::b32;

template <class T>
[[nodiscard]] inline T from_stored(Stored<T> bits) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<T>(bits);
  } else {
    return static_cast<T>(bits);
  }
}

template <class T>
[[nodiscard]] inline Stored<T> to_stored(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::bit_cast<Stored<T>>(value);
  } else {
    return static_cast<Stored<T>>(value);
  }
}

template <class T>
inline void keep_lanes(T* row, const PerLane<T>& values, Mask lanes) {
  for (unsigned lane = 0; lane < warp_size; ++lane) row[lane] = choose(lanes, lane, values[lane], row[lane]);
}

/// Has `compute` fill a whole row, and keeps the lanes that are on.
template <class T, class Compute>
inline void write_row(T* row, Mask lanes, Compute compute) {
  alignas(32) PerLane<T> spare;
  compute(lanes == all_lanes ? row : spare.data());
  if (lanes != all_lanes) keep_lanes(row, spare, lanes);
}

template <class T>
struct LaneReader {
  LaneReader(const Warp& warp, Operand operand) : row(warp.row<Stored<T>>(operand)) {}
  T operator[](unsigned lane) const { return from_stored<T>(row[lane]); }
  const Stored<T>* row;
};

template <>
struct LaneReader<bool> {
  LaneReader(const Warp& warp, Operand operand) : bits(warp.predicate(operand)) {}
  bool operator[](unsigned lane) const { return (bits & lane_bits<Mask>[lane]) != 0; }
  Mask bits;
};

template <class F, class Signature = decltype(&F::operator()), class Indices = void>
struct Lanewise;

template <class F, class Owner, class Result, class... Sources>
struct Lanewise<F, Result (Owner::*)(Sources...) const, void>
    : Lanewise<F, Result(Sources...), std::index_sequence_for<Sources...>> {};

template <class F, class Result, class... Sources, std::size_t... index>
struct Lanewise<F, Result(Sources...), std::index_sequence<index...>> {
  static constexpr Width result_width = width_for<Result>;

  static void write_one(Warp& warp, const Instruction& instruction, Mask lane, Result value) {
    if constexpr (std::is_same_v<Result, bool>) {
      warp.set_predicate(instruction.out[0], lane, (value ? lane : 0) ^ static_cast<Mask>(instruction.immediate));
    } else {
      warp.row<Stored<Result>>(instruction.out[0])[first_lane(lane)] = to_stored(value);
    }
  }

  /// A predicate that is computed is turned over where `immediate` has a bit.
  static void all(Warp& warp, const Instruction& instruction, Mask lanes) {
    [&](const LaneReader<Sources>... sources) {
      if ((lanes & (lanes - 1)) == 0) {
        write_one(warp, instruction, lanes, F{}(sources[first_lane(lanes)]...));
      } else if constexpr (std::is_same_v<Result, bool>) {
        using Bits = Stored<std::common_type_t<Sources...>>;
        Bits holds = 0;
        for (unsigned lane = 0; lane < warp_size; ++lane) {
          holds |= (F{}(sources[lane]...) ? ~Bits{0} : 0) & lane_bits<Bits>[lane];
        }
        warp.set_predicate(instruction.out[0], lanes, static_cast<Mask>(holds ^ instruction.immediate));
      } else {
        write_row(warp.row<Stored<Result>>(instruction.out[0]), lanes, [&](Stored<Result>* row) {
          WARPSMITH_LANES_ARE_INDEPENDENT
          for (unsigned lane = 0; lane < warp_size; ++lane) row[lane] = to_stored<Result>(F{}(sources[lane]...));
        });
      }
    }(LaneReader<Sources>(warp, instruction.in[index])...);
  }

  static void each(Warp& warp, const Instruction& instruction, Mask lanes) {
    static_assert(!std::is_same_v<Result, bool>);
    auto* row = warp.row<Stored<Result>>(instruction.out[0]);
    [&](const LaneReader<Sources>... sources) {
      for (const unsigned lane : Lanes(lanes)) row[lane] = to_stored<Result>(F{}(sources[lane]...));
    }(LaneReader<Sources>(warp, instruction.in[index])...);
  }

  static Handler vector(Decoder& decoder) { return Vectorised<all>::pick(decoder.kernel().uses_avx2); }

  static void emit(Decoder& decoder, Handler handler, Operand to, Operands from) {
    decoder.emit_checked(handler, to, from, {result_width, width_for<Sources>...});
  }

  static void emit_as_written(Decoder& decoder, Handler handler) {
    decoder.emit_as_written(handler, {type_for<Result>, type_for<Sources>...});
  }
};

template <class F>
void emit_vector(Decoder& decoder, F /*function*/, Operand to, Operands from) {
  Lanewise<F>::emit(decoder, Lanewise<F>::vector(decoder), to, from);
}

template <class F>
void emit_scalar(Decoder& decoder, F /*function*/, Operand to, Operands from) {
  Lanewise<F>::emit(decoder, Lanewise<F>::each, to, from);
}

// These take the operands as the instruction lists them.
template <class F>
void emit_vector(Decoder& decoder, F /*function*/) {
  Lanewise<F>::emit_as_written(decoder, Lanewise<F>::vector(decoder));
}

template <class F>
void emit_scalar(Decoder& decoder, F /*function*/) {
  Lanewise<F>::emit_as_written(decoder, Lanewise<F>::each);
}

// These put the result in a new temporary.
template <class F>
[[nodiscard]] Operand value_of(Decoder& decoder, F function, Operands from) {
  const Operand result = decoder.temporary(Lanewise<F>::result_width);
  emit_vector(decoder, function, result, from);
  return result;
}

template <class F>
[[nodiscard]] Operand scalar_value_of(Decoder& decoder, F function, Operands from) {
  const Operand result = decoder.temporary(Lanewise<F>::result_width);
  emit_scalar(decoder, function, result, from);
  return result;
}

/// Calls `visit` with a value of the C++ type of a 16-, 32- or 64-bit integer. Untyped bits are unsigned.
template <class Visit>
void with_integer(Decoder& decoder, Type type, Visit visit) {
  if (type == Type::s16) return visit(std::int16_t{});
  if (type == Type::s32) return visit(std::int32_t{});
  if (type == Type::s64) return visit(std::int64_t{});
  if (type == Type::u16 || type == Type::b16) return visit(std::uint16_t{});
  if (type == Type::u32 || type == Type::b32) return visit(std::uint32_t{});
  if (type == Type::u64 || type == Type::b64) return visit(std::uint64_t{});
  decoder.refuse(type);
}

/// For operations whose lower bits depend neither on upper bits nor on the sign.
template <class Visit>
void with_bits(Decoder& decoder, Type type, Visit visit) {
  if (type == Type::pred) decoder.refuse(type);
  return bytes_of(type) == 8 ? visit(std::uint64_t{}) : visit(std::uint32_t{});
}

}  // namespace warpsmith::emulator
