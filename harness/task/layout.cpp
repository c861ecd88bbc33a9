#include "harness/task/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

/// Those of more than one element, by rising stride.
std::vector<TensorLayout::Dimension> strided_dimensions(const Tensor& tensor, const Axes& axes) {
  const std::vector<std::int64_t> extents = tensor.extents(axes);
  std::vector<TensorLayout::Dimension> dimensions;
  std::uint64_t weight = 1;
  for (std::size_t i = extents.size(); i-- > 0; weight *= extents[i]) {
    const std::int64_t stride = std::max<std::int64_t>(tensor.strides[i].value(axes), 0);
    if (extents[i] > 1) {
      dimensions.push_back({static_cast<std::uint64_t>(extents[i]), static_cast<std::uint64_t>(stride), weight});
    }
  }
  std::ranges::sort(dimensions, {}, &TensorLayout::Dimension::stride);
  return dimensions;
}

void add_strides(TensorLayout& layout, const Tensor& tensor, const Axes& axes) {
  const std::vector<TensorLayout::Dimension> dimensions = strided_dimensions(tensor, axes);
  layout.places = 1;
  for (const auto& [extent, stride, weight] : dimensions) {
    if (stride < layout.places) {
      throw InputError(fmt::format(
          "the strides of `{}` overlap at {}: one is {}, and must be at least {}; bound its axis from below, as in "
          "lda = {{ min = \"k\", max = \"k + 64\" }}",
          tensor.name, describe(axes), stride, layout.places));
    }
    // Saturates, as a count of elements does.
    layout.places = static_cast<std::uint64_t>(
        std::min<__uint128_t>(__uint128_t{extent - 1} * stride + layout.places, UINT64_MAX / 2));
    layout.is_dense &= stride == weight;
  }
  std::ranges::reverse_copy(dimensions, layout.dimensions.begin());
  layout.rank = static_cast<int>(dimensions.size());
}

}  // namespace

TensorLayout layout_of(const Tensor& tensor, const Axes& axes, std::uint64_t skipped) {
  TensorLayout layout{.rank = 1, .count = tensor.elements(axes), .first = skipped};
  layout.dimensions[0].extent = layout.places = layout.count;
  if (!tensor.strides.empty() && layout.count > 0) add_strides(layout, tensor, axes);
  if (tensor.storage) {
    const std::int64_t stated = tensor.storage->value(axes);
    if (std::cmp_less(stated, layout.places)) {
      throw InputError(fmt::format("the `storage` of `{}` is {} at {}, and its elements take {}; raise it", tensor.name,
                                   stated, describe(axes), layout.places));
    }
    layout.places = stated;
  }
  layout.places += skipped;
  layout.is_dense &= layout.places == layout.count;
  return layout;
}

std::vector<std::int64_t> strides_of(const Tensor& tensor, const Axes& axes) {
  std::vector<std::int64_t> strides = tensor.extents(axes);
  std::uint64_t dense = 1;
  for (std::size_t i = strides.size(); i-- > 0;) {
    const std::int64_t extent = strides[i];
    strides[i] = tensor.strides.empty() ? static_cast<std::int64_t>(dense) : tensor.strides[i].value(axes);
    dense *= extent;
  }
  return strides;
}

std::size_t Tensor::stored_elements(const Axes& axes) const {
  return strides.empty() && !storage ? elements(axes) : layout_of(*this, axes).places;
}

}  // namespace warpsmith
