#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "harness/task/layout.hpp"
#include "harness/task/reading/reading.hpp"

namespace warpsmith::task_keys {
namespace {

void read_strides(Reading& reading, const TomlValue& value, Tensor& tensor) {
  if (tensor.role == Role::scratch) value.fail("scratch has no `strides`", "give it the shape of all its memory");
  if (tensor.shape.size() > TensorLayout::most_dimensions) {
    value.fail(fmt::format("a tensor with strides may have at most {} extents", TensorLayout::most_dimensions));
  }
  if (!value.is_text()) {
    if (value.elements().size() != tensor.shape.size()) {
      value.fail(fmt::format("`shape` has {} extents, and `strides` {}", tensor.shape.size(), value.elements().size()),
                 R"(give each extent a stride, in elements, as in strides = ["lda", 1])");
    }
    for (const TomlValue& stride : value.elements()) tensor.strides.push_back(reading.expression(stride));
  } else if (choice_of(value, {"row_major", "column_major"}) == 1) {
    std::string product;
    for (const Expression& extent : tensor.shape) {
      tensor.strides.push_back({product.empty() ? "1" : product});
      product += (product.empty() ? "" : " * ") + bracketed(extent);
    }
  }
}

std::size_t read_alignment(const TomlValue& value, const Tensor& tensor) {
  const auto bytes = static_cast<std::size_t>(value.integer());
  const std::size_t least = info(tensor.dtype).bytes;
  if (bytes < least || bytes > tensor.alignment || !std::has_single_bit(bytes)) {
    value.fail(fmt::format("`align` must be a power of two from {} to {}", least, tensor.alignment), "it counts bytes");
  }
  return bytes;
}

void read_alias(Reading& reading, const TomlValue& value, Tensor& output) {
  const std::size_t position = reading.tensor_named(value);
  const Tensor& input = reading.task.tensors[position];
  if (output.role != Role::out || input.role != Role::in) {
    value.fail("`alias` belongs to an output, and names the input that it may be written over",
               R"(a tensor that is always changed in place has role = "inout", and may stand twice in the call)");
  }
  if (std::ranges::count(reading.task.tensors, std::optional(position), &Tensor::alias) > 0) {
    value.fail(fmt::format("another output is written over `{}`", input.name), "keep one `alias`");
  }
  output.alias = position;
  const auto require_alike = [&input, &output](const Axes& axes) {
    if (input.dtype != output.dtype || input.alignment != output.alignment ||
        input.extents(axes) != output.extents(axes) || strides_of(input, axes) != strides_of(output, axes) ||
        input.stored_elements(axes) != output.stored_elements(axes)) {
      throw InputError(
          fmt::format("`{}` and `{}` cannot share memory; give them the same dtype, shape, strides, "
                      "storage and align",
                      output.name, input.name));
    }
    if (input.is_on_host) throw InputError(fmt::format("`{}` is on the host; remove `alias`", input.name));
  };
  reading.check(value, require_alike, Reading::Shapes::corners);
}

}  // namespace

void read_placement(Reading& reading, const TomlValue& entry, std::size_t position) {
  Tensor& tensor = reading.task.tensors[position];
  const TomlValue* strides = entry.find("strides");
  const TomlValue* storage = entry.find("storage");
  if (strides != nullptr) read_strides(reading, *strides, tensor);
  if (storage != nullptr) {
    if (strides == nullptr) storage->fail("`storage` goes with `strides`", "add those, or remove it");
    tensor.storage = reading.expression(*storage);
  }
  if (strides != nullptr) {
    reading.check(
        *strides, [&tensor](const Axes& axes) { static_cast<void>(layout_of(tensor, axes)); },
        Reading::Shapes::corners);
  }
  if (const TomlValue* host = entry.find("host")) tensor.is_on_host = host->boolean();
  for (const char* key : {"align", "alias"}) {
    const TomlValue* value = entry.find(key);
    if (value != nullptr && tensor.is_on_host) value->fail(fmt::format("a host tensor has no `{}`", key), "remove it");
  }
  if (const TomlValue* align = entry.find("align")) tensor.alignment = read_alignment(*align, tensor);
  if (const TomlValue* alias = entry.find("alias")) read_alias(reading, *alias, tensor);
}

}  // namespace warpsmith::task_keys
