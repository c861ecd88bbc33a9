#include "harness/emulator/instructions/transfers.hpp"

#include <cstring>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/run/addresses.hpp"
#include "harness/emulator/run/locate.hpp"

namespace warpsmith::emulator {
namespace {

template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// Moves `count` elements a lane between registers and memory that has been located, a lane at a time.
template <class T, std::size_t count>
struct LaneMover {
  static constexpr std::size_t bytes = sizeof(T) * count;
  using Zipped = std::array<T, warp_size * count>;

  static void load(Warp& warp, const Instruction& instruction, const std::byte* first, const Spread& spread) {
    for (std::size_t i = 0; i < count; ++i) {
      auto* row = warp.row<Stored<T>>(instruction.out[i]);
      for (const unsigned lane : Lanes(spread.lanes))
        row[lane] = read<T>(first + spread.distances[lane] + i * sizeof(T));
    }
  }

  /// The lanes' values one after another.
  static const std::byte* zip(const Warp& warp, const Instruction& instruction, Zipped& zipped) {
    if constexpr (count == 1 && sizeof(T) >= 4) return warp.row<std::byte>(instruction.in[1]);
    [&]<std::size_t... i>(std::index_sequence<i...>) {
      const std::array<const Stored<T>*, count> rows{warp.row<Stored<T>>(instruction.in[i + 1])...};
      WARPSMITH_LANES_ARE_INDEPENDENT
      for (std::size_t lane = 0; lane < warp_size; ++lane)
        ((zipped[lane * count + i] = static_cast<T>(rows[i][lane])), ...);
    }
    (std::make_index_sequence<count>{});
    return reinterpret_cast<const std::byte*>(zipped.data());
  }

  static void store(std::byte* first, const Spread& spread, const std::byte* values) {
    for (const unsigned lane : Lanes(spread.lanes))
      std::memcpy(first + spread.distances[lane], values + lane * bytes, bytes);
  }
};

template <class Mover>
void load_in_parts(Warp& warp, const Instruction& instruction, Mask lanes) {
  Access access(instruction, AccessKind::load);
  for_each_part(warp, access, lanes, [&] {
    if (instruction.polls) note_poll(warp, access);
    Mover::load(warp, instruction, access.host + access.offsets.first, *access.offsets.spread);
  });
}

template <class Mover>
void store_in_parts(Warp& warp, const Instruction& instruction, Mask lanes) {
  alignas(32) typename Mover::Zipped zipped;
  Access access(instruction, AccessKind::store);
  access.stored = Mover::zip(warp, instruction, zipped);
  for_each_part(warp, access, lanes, [&] {
    Mover::store(access.host + access.offsets.first, *access.offsets.spread, access.stored);
    warp.block->changes += access.space != Space::frame ? 1 : 0;
  });
}

/// Calls `visit` with an unsigned value of the element's size and a constant for the count.
template <class Visit>
Handler with_layout(const TransferShape& shape, Visit visit) {
  const auto with_count = [&](auto element) {
    return shape.count == 1   ? visit(element, std::integral_constant<std::size_t, 1>{})
           : shape.count == 2 ? visit(element, std::integral_constant<std::size_t, 2>{})
                              : visit(element, std::integral_constant<std::size_t, 4>{});
  };
  return shape.element_bytes == 1   ? with_count(std::uint8_t{})
         : shape.element_bytes == 2 ? with_count(std::uint16_t{})
         : shape.element_bytes == 4 ? with_count(std::uint32_t{})
                                    : with_count(std::uint64_t{});
}

#ifdef __x86_64__
// NOLINTBEGIN(portability-simd-intrinsics)

/// The same, a vector at a time. Rows are written whole, since a narrower store stalls the next instruction's read.
template <class T, std::size_t count>
struct VectorMover : LaneMover<T, count> {
  using Single = LaneMover<T, count>;
  using Single::bytes;
  static constexpr unsigned width = sizeof(__m256i) / sizeof(Stored<T>);

  WARPSMITH_AVX2 static __m256i vector_at(const std::byte* from) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  }

  WARPSMITH_AVX2 static __m256i broadcast(const std::byte* from) {
    if constexpr (sizeof(T) == 8) return _mm256_set1_epi64x(read<long long>(from));
    return _mm256_set1_epi32(static_cast<int>(read<T>(from)));
  }

  WARPSMITH_AVX2 static __m256i neighbours(const std::byte* from) {
    if constexpr (sizeof(T) == 1) return _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(read<long long>(from)));
    if constexpr (sizeof(T) == 2) return _mm256_cvtepu16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from)));
    return vector_at(from);
  }

  WARPSMITH_AVX2 static __m256i gather(const std::byte* first, const std::int32_t* distances) {
    using Lane = std::conditional_t<sizeof(T) == 8, long long, int>;
    const auto at = [&](unsigned lane) { return static_cast<Lane>(read<T>(first + distances[lane])); };
    if constexpr (sizeof(T) == 8) {
      return _mm256_setr_epi64x(at(0), at(1), at(2), at(3));
    } else {
      return _mm256_setr_epi32(at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7));
    }
  }

  /// The 16 bytes of a lane, and those of the lane four further on.
  WARPSMITH_AVX2 static __m256i two_lanes(const std::byte* first, const std::int32_t* distances) {
    return _mm256_loadu2_m128i(reinterpret_cast<const __m128i*>(first + distances[4]),
                               reinterpret_cast<const __m128i*>(first + distances[0]));
  }

  WARPSMITH_AVX2 static void put(Stored<T>* row, unsigned start, __m256i values) {
    _mm256_store_si256(reinterpret_cast<__m256i*>(row + start), values);
  }

  using Rows = std::array<Stored<T>*, count>;

  WARPSMITH_AVX2 static void gather_rows(const Rows& rows, const std::byte* first, const Spread& spread) {
    for (unsigned start = 0; start < warp_size; start += width) {
      const std::int32_t* distances = &spread.distances[start];
      if constexpr (sizeof(T) == 4 && count == 4) {
        const __m256i a = two_lanes(first, distances);
        const __m256i b = two_lanes(first, distances + 1);
        const __m256i c = two_lanes(first, distances + 2);
        const __m256i d = two_lanes(first, distances + 3);
        put(rows[0], start, _mm256_unpacklo_epi64(_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)));
        put(rows[1], start, _mm256_unpackhi_epi64(_mm256_unpacklo_epi32(a, b), _mm256_unpacklo_epi32(c, d)));
        put(rows[2], start, _mm256_unpacklo_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)));
        put(rows[3], start, _mm256_unpackhi_epi64(_mm256_unpackhi_epi32(a, b), _mm256_unpackhi_epi32(c, d)));
      } else {
        for (std::size_t i = 0; i < count; ++i) put(rows[i], start, gather(first + i * sizeof(T), distances));
      }
    }
  }

  [[gnu::noinline]] WARPSMITH_AVX2 static void load_some(Warp& warp, const Instruction& instruction,
                                                         const std::byte* first, const Spread& spread) {
    if (std::popcount(spread.lanes) <= 4) return Single::load(warp, instruction, first, spread);
    alignas(32) std::array<PerLane<Stored<T>>, count> spare;
    Rows rows;
    for (std::size_t i = 0; i < count; ++i) rows[i] = spare[i].data();
    gather_rows(rows, first, spread);
    for (std::size_t i = 0; i < count; ++i) keep_lanes(warp.row<Stored<T>>(instruction.out[i]), spare[i], spread.lanes);
  }

  [[gnu::noinline]] WARPSMITH_AVX2 static void load(Warp& warp, const Instruction& instruction, const std::byte* first,
                                                    const Spread& spread) {
    if (spread.lanes != all_lanes) return load_some(warp, instruction, first, spread);
    Rows rows;
    for (std::size_t i = 0; i < count; ++i) rows[i] = warp.row<Stored<T>>(instruction.out[i]);
    if (spread.run_step == 0) {
      for (unsigned start = 0; start < warp_size; start += width) {
        const std::byte* from = first + spread.distances[start];
        for (std::size_t i = 0; i < count; ++i) put(rows[i], start, broadcast(from + i * sizeof(T)));
      }
    } else if (count == 1 && spread.run_step == bytes) {
      for (unsigned start = 0; start < warp_size; start += width) {
        put(rows[0], start, neighbours(first + spread.distances[start]));
      }
    } else {
      gather_rows(rows, first, spread);
    }
  }

  [[gnu::noinline]] WARPSMITH_AVX2 static void store(std::byte* first, const Spread& spread, const std::byte* values) {
    if (spread.run_step != bytes) return Single::store(first, spread, values);
    constexpr std::size_t run_bytes = Spread::run_lanes * bytes;
    for (unsigned lane = 0; lane < warp_size; lane += Spread::run_lanes) {
      std::byte* to = first + spread.distances[lane];
      if constexpr (run_bytes < sizeof(__m256i)) {
        std::memcpy(to, values + lane * bytes, run_bytes);
      } else {
        for (std::size_t done = 0; done < run_bytes; done += sizeof(__m256i)) {
          _mm256_storeu_si256(reinterpret_cast<__m256i*>(to + done), vector_at(values + lane * bytes + done));
        }
      }
    }
  }
};

// NOLINTEND(portability-simd-intrinsics)

/// Locates all the lanes at once and shows them to the observers, unless their spread is new or they are at fault.
template <Space space, class A>
inline bool begin_whole(Warp& warp, Access& access, Mask lanes) {
  const Instruction& instruction = access.instruction;
  const A* base = warp.row<A>(instruction.in[0]);
  const Spread& spread = warp.block->spreads[instruction.spread];
  access.lanes = lanes;
  if (!still_has(spread, instruction, base, lanes) || !locate_together<space>(warp, access, base, spread)) return false;
  for (Observer* observer : warp.block->observers) observer->access(warp, access);
  return true;
}

template <class Mover>
[[gnu::noinline]] WARPSMITH_AVX2 void load_anyhow(Warp& warp, const Instruction& instruction, Mask lanes) {
  load_in_parts<Mover>(warp, instruction, lanes);
}

template <class Mover>
[[gnu::noinline]] WARPSMITH_AVX2 void store_anyhow(Warp& warp, const Instruction& instruction, Mask lanes) {
  store_in_parts<Mover>(warp, instruction, lanes);
}

template <class Mover, Space space, class A>
WARPSMITH_AVX2 void load_whole(Warp& warp, const Instruction& instruction, Mask lanes) {
  Access access(instruction, AccessKind::load);
  if (instruction.polls || !begin_whole<space, A>(warp, access, lanes)) [[unlikely]] {
    return load_anyhow<Mover>(warp, instruction, lanes);
  }
  Mover::load(warp, instruction, access.host + access.offsets.first, *access.offsets.spread);
}

template <class Mover, Space space, class A>
WARPSMITH_AVX2 void store_whole(Warp& warp, const Instruction& instruction, Mask lanes) {
  alignas(32) typename Mover::Zipped zipped;
  Access access(instruction, AccessKind::store);
  access.stored = Mover::zip(warp, instruction, zipped);
  if (!begin_whole<space, A>(warp, access, lanes)) [[unlikely]] {
    return store_anyhow<Mover>(warp, instruction, lanes);
  }
  Mover::store(access.host + access.offsets.first, *access.offsets.spread, access.stored);
  ++warp.block->changes;
}

template <class Mover, Space space, class A>
Handler whole_transfer(bool stores) {
  return stores ? store_whole<Mover, space, A> : load_whole<Mover, space, A>;
}
#endif

}  // namespace

Handler portable_transfer(const TransferShape& shape) {
  return with_layout(shape, [&]<class T>(T, auto count) -> Handler {
    return shape.stores ? store_in_parts<LaneMover<T, count>> : load_in_parts<LaneMover<T, count>>;
  });
}

Handler vector_transfer(const TransferShape& shape) {
#ifdef __x86_64__
  return with_layout(shape, [&]<class T>(T, auto count) -> Handler {
    using Mover = VectorMover<T, count>;
    // The other layouts are too rare to be worth their compile time.
    if constexpr (count == 1 || sizeof(T) == 4) {
      const bool is_wide = shape.address_width == Width::wide;
      if (shape.space == Space::shared) {
        return is_wide ? whole_transfer<Mover, Space::shared, std::uint64_t>(shape.stores)
                       : whole_transfer<Mover, Space::shared, std::uint32_t>(shape.stores);
      }
      if (shape.space == Space::global && is_wide) return whole_transfer<Mover, Space::global, Address>(shape.stores);
    }
    return shape.stores ? store_anyhow<Mover> : load_anyhow<Mover>;
  });
#else
  return portable_transfer(shape);
#endif
}

}  // namespace warpsmith::emulator
