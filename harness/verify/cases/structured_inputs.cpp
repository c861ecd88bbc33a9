#include "harness/verify/cases/structured_inputs.hpp"

#include <algorithm>
#include <utility>

#include "harness/base/hash.hpp"
#include "harness/task/structure.hpp"

namespace warpsmith {
namespace {

using sweep::Arrangement;
using sweep::Index;
using sweep::Spread;

/// One element cannot change alone, so any redraw changes all.
std::uint64_t structure_seed(const Task& task, std::size_t position, const Case& test) {
  return derive_seed(test.seed + redraw_of(task, position, test), "structure of " + task.tensors[position].name);
}

/// Workloads are drawn as the task says. Other cases meet every spread.
Spread spread_for(const Case& test, Spread stated, std::string_view purpose) {
  constexpr std::array spreads{Spread::even,   Spread::varied, Spread::varied, Spread::skewed,
                               Spread::lumped, Spread::lumped, Spread::single, Spread::tiled};
  return test.values == Values::mixed ? stated : Random(derive_seed(test.seed, purpose)).pick(spreads);
}

sweep::Partition partition_of(const Task& task, const Segments& segments, const Case& test) {
  constexpr std::array spreads{Spread::even, Spread::varied, Spread::skewed};  // By Lengths.
  const auto value = [&](const Expression& expression) { return static_cast<Index>(expression.value(test.axes)); };
  const std::size_t leader = std::ranges::find(task.tensors, segments.leader, &Tensor::name) - task.tensors.begin();
  return {value(segments.count),
          value(segments.total),
          value(segments.shortest),
          value(segments.longest),
          spread_for(test, spreads.at(static_cast<std::size_t>(segments.lengths)), "lengths in " + segments.leader),
          structure_seed(task, leader, test)};
}

Arrangement given_by(const ValueTable& table) {
  return {.kind = Arrangement::Kind::given,
          .given = [](const Arrangement& self, Index i) { return static_cast<const ValueTable*>(self.giver)->at(i); },
          .giver = &table};
}

Arrangement given_by(const Formula& formula, const Tensor& tensor, const Axes& axes) {
  Arrangement arrangement{.kind = Arrangement::Kind::given, .giver = &formula};
  arrangement.given = [](const Arrangement& self, Index i) {
    return static_cast<const Formula*>(self.giver)->at(self.sizes, i);
  };
  std::ranges::copy(formula.sizes_at(tensor, axes), arrangement.sizes.begin());
  return arrangement;
}

Arrangement drawn_arrangement(const sweep::Source& source, const Task& task, std::size_t position, const Case& test) {
  using Kind = Arrangement::Kind;
  // By Structure::Kind.
  constexpr std::array kinds{Kind::sorted,   Kind::increasing, Kind::distinct,   Kind::distinct,
                             Kind::distinct, Kind::offsets,    Kind::segment_of, Kind::place_in};
  constexpr double usual_reach = 4;
  constexpr double most_exact = 0x1p52;
  const Tensor& tensor = task.tensors[position];
  const Structure& structure = *tensor.structure;
  require_room(tensor, test.axes);
  const double reach = !source.is_bounded ? usual_reach : source.is_float ? HUGE_VAL : most_exact;
  const std::size_t row = structure.kind == Structure::Kind::unique ? tensor.elements(test.axes)
                          : tensor.shape.empty()                    ? 1
                                                                    : tensor.extents(test.axes).back();
  return {.kind = kinds.at(static_cast<std::size_t>(structure.kind)),
          .segments = structure.segments ? partition_of(task, *structure.segments, test) : sweep::Partition(),
          .row_length = row,
          .is_float = source.is_float,
          .low = std::clamp(source.low, -reach, reach),
          .high = std::clamp(source.high, -reach, reach),
          .spread = spread_for(test, Spread::varied, "steps in " + tensor.name),
          .may_be_orderly = spread_for(test, Spread::varied, "order in " + tensor.name) >= Spread::lumped,
          .seed = derive_seed(structure_seed(task, position, test), "values")};
}

/// A workload's files stand in for the values that it would be timed on.
const ValueTable* table_for(const Task& task, const Tensor& tensor, const Case& test) {
  const WorkloadData* data = test.values == Values::mixed ? workload_data_at(task, test.axes) : nullptr;
  if (data != nullptr && data->tables.contains(tensor.name)) return data->tables.at(tensor.name).get();
  return tensor.structure ? tensor.structure->table.get() : nullptr;
}

}  // namespace

std::uint64_t redraw_of(const Task& task, std::size_t position, const Case& test) {
  const int meant = test.redrawn.tensor;
  return (meant < 0 ? !task.tensors[position].is_prepared : std::cmp_equal(meant, position)) ? test.redraw : 0;
}

bool is_given(const Task& task, const Tensor& tensor, const Case& test) {
  return table_for(task, tensor, test) != nullptr || (tensor.structure && tensor.structure->formula);
}

void add_structure(sweep::Source& source, const Task& task, std::size_t position, const Case& test) {
  const Tensor& tensor = task.tensors[position];
  if (const ValueTable* table = table_for(task, tensor, test)) {
    source.arrangement = given_by(*table);
  } else if (!tensor.structure) {
    return;
  } else if (tensor.structure->formula) {
    source.arrangement = given_by(*tensor.structure->formula, tensor, test.axes);
  } else {
    source.arrangement = drawn_arrangement(source, task, position, test);
  }
  // A float may still be nudged, since that shows how much its rounding matters.
  if (!source.is_float) source.disturbance = {};
  if (tensor.structure) source.disturbance.flipped = 0;
}

}  // namespace warpsmith
