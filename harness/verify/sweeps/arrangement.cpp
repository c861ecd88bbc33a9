// Compiled for the GPU too: see kernels.cu.

#include "harness/verify/sweeps/arrangement.hpp"

#include "harness/verify/sweeps/values.hpp"

namespace warpsmith::sweep {
namespace {

/// Rising values are drawn this many to a part, since a part for each would take most of a case's time.
constexpr Index stretch_length = 8;

/// The steps of a float from one end of its range to the other.
constexpr double float_steps = 0x1p40;

double as_real(Index value) { return static_cast<double>(static_cast<std::int64_t>(value)); }

/// The share of their total that the first half of `count` parts takes.
double first_share(Spread spread, Index count, Random& random) {
  constexpr Index parts_in_a_tail = 1024;
  const Index first = count / 2;
  const double mean = as_real(first) / as_real(count);
  if (spread == Spread::even) return mean;
  if (spread == Spread::single || (spread == Spread::lumped && random.below(3) == 0)) return as_real(random.below(2));
  if (count == 2) return random.uniform();
  const double deviation = spread == Spread::skewed && count <= parts_in_a_tail ? 0.27 : 0;
  return std::clamp(mean + random.bell() * std::max(deviation, 0.5 / std::sqrt(as_real(count + 1))), 0.0, 1.0);
}

/// The value at a place in a row that rises from 0 to at most `reach`, with ties.
Index rising(const Arrangement& rows, const Partition::Part& row, Index i, Index reach, Arrangement::Cursor& cursor) {
  const Index place = i - row.start;
  const Index start = i - place % stretch_length;
  const Index filled = std::min(stretch_length, row.start + row.length - start);
  if (cursor.stretch_start != start) {
    // With an unused part at each end, a row may also crowd against either, or anywhere between.
    const Index margin = rows.spread == Spread::lumped || rows.spread == Spread::single ? 1 : 0;
    const Index count = (row.length + stretch_length - 1) / stretch_length + 2 * margin;
    const Partition steps{count, reach, 0, reach, rows.spread, nth(rows.seed, row.number).bits()};
    cursor.stretch = steps.find(place / stretch_length + margin);
    cursor.stretch_start = start;
  }
  const double along = (as_real(i - start) + nth(~rows.seed, i).uniform()) / as_real(filled);
  const Index length = cursor.stretch.length;
  return cursor.stretch.start + std::min(static_cast<Index>(along * as_real(length + 1)), length);
}

/// A one-to-one map of the numbers below `count`: one of those below a power of two, applied until it lands inside.
Index shuffled(Index number, Index count, Random random) {
  int bits = 1;
  while ((Index{1} << bits) < count) ++bits;
  const Index mask = (Index{1} << bits) - 1;
  const std::array<Index, 4> keys{random.bits(), random.bits(), random.bits(), random.bits()};
  do {
    for (Index round = 0; round < 4; ++round) {
      number = (number * (keys[round] | 1) + (keys[round] >> 7)) & mask;
      number ^= number >> (bits + 1) / 2;
    }
  } while (number >= count);
  return number;
}

Index distinct(const Arrangement& rows, Index i, Index choices) {
  const Index place = i % rows.row_length;
  Random random = nth(rows.seed, i / rows.row_length);
  const Index manner = rows.may_be_orderly ? random.below(4) : 3;
  if (manner == 0) return place;
  if (manner == 1) return choices - 1 - place;
  return manner == 2 ? (place + random.below(choices)) % choices : shuffled(place, choices, random);
}

/// Neighbouring parts of a partition, taken together.
struct Run {
  Partition::Part whole;  ///< It has the number of the first.
  Index parts = 0;
  Index id = 1;

  [[nodiscard]] bool holds(Index wanted, bool by_place) const {
    return by_place ? wanted - whole.start < whole.length : wanted - whole.number < parts;
  }
};

/// Halves the run, and keeps the half that holds what is wanted, until it has at most this many parts or is empty.
Run narrowed(const Partition& partition, Run run, Index most_parts, Index wanted, bool by_place) {
  constexpr Index tile = 32;
  while (run.parts > most_parts && run.whole.length > 0) {
    const auto [number, start, length] = run.whole;
    const Index first = run.parts / 2;
    const Index second = run.parts - first;
    const auto room = [&](Index parts) {
      return static_cast<Index>(std::min(as_real(parts) * as_real(partition.longest), as_real(run.whole.length)));
    };
    Random random = nth(partition.seed, run.id);
    const double share = first_share(partition.spread, run.parts, random);
    auto cut = static_cast<Index>(share * as_real(length) + random.uniform());
    if (partition.spread == Spread::tiled) cut = (cut + tile / 2) / tile * tile;
    cut = std::clamp(cut, std::max(first * partition.shortest, length - room(second)),
                     std::min(room(first), length - second * partition.shortest));
    const Run lower{{number, start, cut}, first, 2 * run.id};
    run =
        lower.holds(wanted, by_place) ? lower : Run{{number + first, start + cut, length - cut}, second, lower.id + 1};
  }
  return run;
}

/// Where a search can start. The host asks for parts in order, so it mostly starts where it last did.
Run near_run(const Partition& partition, [[maybe_unused]] Index wanted, [[maybe_unused]] bool by_place) {
  const Run all{{0, 0, partition.total}, partition.count};
#ifndef __CUDACC_RTC__
  constexpr Index few_parts = 8;
  constexpr Index many_parts = 256;
  thread_local std::pair<std::array<Index, 6>, Run> last;
  if (partition.count >= many_parts) {
    const std::array key{partition.count,   partition.total, partition.shortest,
                         partition.longest, partition.seed,  static_cast<Index>(partition.spread)};
    if (last.first != key || !last.second.holds(wanted, by_place)) {
      last = {key, narrowed(partition, all, few_parts, wanted, by_place)};
    }
    return last.second;
  }
#endif
  return all;
}

}  // namespace

Partition::Part Partition::find(Index wanted, bool by_place) const {
  const Part part = narrowed(*this, near_run(*this, wanted, by_place), 1, wanted, by_place).whole;
  return {by_place ? part.number : wanted, part.start, part.length};
}

double Arrangement::at(Index i, Cursor& cursor) const {
#ifndef __CUDACC_RTC__
  if (kind == Kind::given) return given(*this, i);
#endif
  if (kind == Kind::offsets) return as_real(i < segments.count ? segments.find(i).start : segments.total);
  const auto reach = static_cast<Index>(is_float ? float_steps : high - low);
  if (kind == Kind::distinct) return low + as_real(distinct(*this, i, reach + 1));
  Partition::Part& row = cursor.segment;
  if (i - row.start >= row.length) {
    const bool is_ragged = kind == Kind::segment_of || kind == Kind::place_in;
    row = is_ragged ? segments.find(i, true) : Partition::Part{i / row_length, i - i % row_length, row_length};
  }
  if (kind == Kind::segment_of) return as_real(row.number);
  if (kind != Kind::sorted) return low + as_real(i - row.start + rising(*this, row, i, reach + 1 - row.length, cursor));
  const double steps = as_real(rising(*this, row, i, reach, cursor));
  return is_float ? std::min(low + (high / float_steps - low / float_steps) * steps, high) : low + steps;
}

}  // namespace warpsmith::sweep
