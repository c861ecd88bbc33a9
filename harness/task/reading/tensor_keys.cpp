#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/task/limits.hpp"
#include "harness/task/reading/reading.hpp"

namespace warpsmith::task_keys {
namespace {

DType dtype_of(const TomlValue& value) {
  const std::optional<DType> dtype = dtype_named(value.text());
  if (!dtype) value.fail(fmt::format("unknown dtype \"{}\"", value.text()), suggestion(value.text(), dtype_names()));
  return *dtype;
}

Range read_ends(Reading& reading, const TomlValue& low, const TomlValue& high) {
  const auto end = [&](const TomlValue& value) -> Range::End {
    if (value.is_text()) return reading.expression(value);
    return value.is_boolean() ? static_cast<double>(value.boolean()) : value.number();
  };
  return {end(low), end(high)};
}

Range read_range(Reading& reading, const TomlValue& value) {
  if (value.elements().size() != 2) value.fail("a range has two ends", "write range = [low, high]");
  return read_ends(reading, value.elements()[0], value.elements()[1]);
}

void require_values(const Range& range, DType dtype, const Axes& axes) {
  const auto [from, to] = range.ends(axes);
  const DTypeInfo& type = info(dtype);
  if (!(from >= type.lowest && to <= type.highest)) {
    throw InputError(fmt::format("{} holds only values from {} to {}", type.name, type.lowest, type.highest));
  }
  if (type.is_float() ? from > to : std::ceil(from) > std::floor(to)) {
    throw InputError(fmt::format("no {} lies from {} to {}", type.name, from, to));
  }
}

/// The keys that say what an input holds exclude each other.
const TomlValue* content_key(const TomlValue& entry, const Tensor& tensor) {
  const TomlValue* found = nullptr;
  for (const char* key : {"structure", "file", "values", "formula"}) {
    const TomlValue* value = entry.find(key);
    if (value == nullptr) continue;
    if (!tensor.is_input()) value->fail(fmt::format("only an input can have `{}`", key), "remove it, or change `role`");
    if (found != nullptr) {
      value->fail(fmt::format("`{}` and `{}` both say what the tensor holds", found->key(), key),
                  "keep one; a file that only one workload uses is named in that workload");
    }
    found = value;
  }
  return found;
}

void read_tensor(Reading& reading, const TomlValue& entry, std::size_t position) {
  entry.allow_only({"shape",   "dtype",    "role",    "range",   "non_finite", "ties",   "structure",
                    "total",   "shortest", "longest", "lengths", "file",       "values", "formula",
                    "indices", "strides",  "storage", "align",   "alias",      "host"});
  Tensor& tensor = reading.task.tensors[position];
  const TomlValue& shape = entry.at("shape");
  if (shape.elements().size() > max_tensor_extents) {
    shape.fail(fmt::format("the shape has more than the limit of {} extents", max_tensor_extents),
               "multiply some of them into one");
  }
  for (const TomlValue& extent : shape.elements()) tensor.shape.push_back(reading.expression(extent));
  reading.check(shape, [&tensor](const Axes& axes) { static_cast<void>(tensor.extents(axes)); });
  if (const TomlValue* dtype = entry.find("dtype")) tensor.dtype = dtype_of(*dtype);
  if (const TomlValue* role = entry.find("role")) {
    tensor.role = static_cast<Role>(choice_of(*role, {"in", "out", "inout", "scratch"}));
  }
  if (const TomlValue* range = entry.find("range")) {
    tensor.range = read_range(reading, *range);
    reading.check(*range, [&tensor](const Axes& axes) { require_values(*tensor.range, tensor.dtype, axes); });
  }
  const TomlValue* content = content_key(entry, tensor);
  read_structure(reading, entry, position);
  if (content != nullptr && (content == entry.find("file") || content == entry.find("values"))) {
    add_tensor_data(reading, *content, position, reading.fixed);
  }
  read_tensor_judging_keys(entry, tensor);
}

Scalar read_scalar(Reading& reading, const TomlValue& entry) {
  const TomlValue* range = nullptr;
  const TomlValue* value = &entry;
  const TomlValue* stated_dtype = nullptr;
  if (entry.is_table()) {
    entry.allow_only({"value", "range", "dtype"});
    range = entry.find("range");
    value = entry.find("value");
    stated_dtype = entry.find("dtype");
    if ((range == nullptr) == (value == nullptr)) entry.fail("a scalar needs either a `value` or a `range`");
  }
  const auto is_whole = [](const TomlValue& literal) { return literal.is_integer() || literal.is_text(); };
  DType dtype = DType::f32;
  if (stated_dtype != nullptr) {
    dtype = dtype_of(*stated_dtype);
  } else if (range != nullptr ? std::ranges::all_of(range->elements(), is_whole) : is_whole(*value)) {
    dtype = DType::i32;
  } else if (range == nullptr && value->is_boolean()) {
    dtype = DType::boolean;
  }
  Scalar scalar{reading.name_of(entry), dtype,
                range != nullptr ? read_range(reading, *range) : read_ends(reading, *value, *value)};
  reading.check(range != nullptr ? *range : *value,
                [scalar](const Axes& axes) { require_values(scalar.range, scalar.dtype, axes); });
  return scalar;
}

}  // namespace

void read_tensors(Reading& reading) {
  const std::span<const TomlValue> entries = reading.entries("tensors");
  // All at once, since checks keep references to them.
  for (const TomlValue& entry : entries) reading.task.tensors.push_back({.name = reading.name_of(entry)});
  for (std::size_t i = 0; i < entries.size(); ++i) read_tensor(reading, entries[i], i);
  if (std::ranges::none_of(reading.task.tensors, &Tensor::is_output)) {
    reading.root.at("tensors").fail("no tensor is an output", R"(give the result role = "out" or role = "inout")");
  }
}

void read_scalars(Reading& reading) {
  for (const TomlValue& entry : reading.entries("scalars")) reading.task.scalars.push_back(read_scalar(reading, entry));
}

}  // namespace warpsmith::task_keys
