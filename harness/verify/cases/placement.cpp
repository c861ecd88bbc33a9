#include "harness/verify/cases/placement.hpp"

#include <fmt/core.h>

#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// In bytes. Kernels choose their path by which pointers are aligned, so in a case all are, or all are off by the
/// least, or each goes its own way.
std::uint64_t misalignment(const Tensor& tensor, const Case& test) {
  const std::uint64_t manner = derive_seed(test.seed, "alignment") % 4;
  const std::uint64_t own = derive_seed(test.seed, "alignment of " + tensor.name);
  const std::uint64_t steps = manner < 2 ? manner : own % 2 * (own / 2 % 8);
  return steps * tensor.alignment % Tensor().alignment;
}

}  // namespace

Placement placement_of(const Task& task, std::size_t position, const Case& test) {
  if (test.values == Values::mixed) return {position};
  const Tensor& tensor = task.tensors[position];
  const bool is_aliased = tensor.alias && derive_seed(test.seed, "alias of " + tensor.name) % 2 == 0;
  const std::size_t owner = is_aliased ? *tensor.alias : position;
  return {owner, misalignment(task.tensors[owner], test) / info(tensor.dtype).bytes};
}

std::string placement_note(const Task& task, const Case& test) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    const Tensor& tensor = task.tensors[i];
    const auto [owner, skipped] = placement_of(task, i, test);
    if (owner != i) {
      parts.push_back(fmt::format("`{}` is the same pointer as `{}`", tensor.name, task.tensors[owner].name));
    } else if (skipped > 0) {
      parts.push_back(
          fmt::format("`{}` starts {} bytes into its aligned buffer", tensor.name, skipped * info(tensor.dtype).bytes));
    }
  }
  return parts.empty() ? "" : "; in this case " + join(parts, ", ");
}

void draw_places(const sweep::Source& source, const TensorLayout& layout, const sweep::Elements& stored,
                 const sweep::Walk& places) {
  if (layout.is_dense) return static_cast<void>(sweep::Draw{source, stored}(places));
  places.each([&](sweep::Index offset) {
    const sweep::Index index = layout.index_at(offset);
    if (index == TensorLayout::gap) return stored.set_bits(offset, UINT64_MAX);
    source.each({index, index + 1}, [&](sweep::Index /*index*/, double value) { stored.set(offset, value); });
  });
}

}  // namespace warpsmith
