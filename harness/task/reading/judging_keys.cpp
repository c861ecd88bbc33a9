#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/base/text.hpp"
#include "harness/task/reading/reading.hpp"

namespace warpsmith::task_keys {
namespace {

FloatFormat read_format(const TomlValue& value, const std::vector<std::string>& choices) {
  const std::optional<FloatFormat> format = format_named(value.text());
  if (!format || std::ranges::count(choices, name_of(*format)) == 0) {
    value.fail(fmt::format("unknown {} \"{}\"", value.key(), value.text()), suggestion(value.text(), choices));
  }
  return *format;
}

void read_allow(const TomlValue& list, Task& task) {
  const std::vector<std::string> choices{"race", "uninitialized_read", "memory_error", "sync_error", "weak_task"};
  for (const TomlValue& value : list_of(list)) {
    const std::string& name = choices[choice_of(value, choices)];
    if (name == "weak_task") {
      task.may_be_weak = true;
    } else if (std::ranges::count(task.allowed, verdict_named(name)) == 0) {
      task.allowed.push_back(verdict_named(name));
    }
  }
}

void read_non_finite(const TomlValue& list, Tensor& tensor) {
  if (!tensor.is_input() || !info(tensor.dtype).is_float()) {
    list.fail("only an input of floats can have `non_finite`", "remove it");
  }
  constexpr std::array<double, 3> meanings{NAN, HUGE_VAL, -HUGE_VAL};
  std::array<bool, 3> listed{};
  for (const TomlValue& value : list_of(list)) {
    const std::size_t choice = choice_of(value, {"nan", "inf", "-inf"});
    if (choice > 0 && tensor.dtype == DType::f8e4m3) value.fail("f8e4m3 has no infinity", R"(list only "nan")");
    if (!std::exchange(listed.at(choice), true)) tensor.non_finite.push_back(meanings.at(choice));
  }
}

}  // namespace

void read_judging_keys(const TomlValue& root, Task& task) {
  if (const TomlValue* list = root.find("allow")) read_allow(*list, task);
  if (const TomlValue* value = root.find("precision")) {
    task.precision = read_format(*value, {"f32", "tf32", "f16", "bf16", "f8e4m3", "f8e5m2"});
  }
  if (const TomlValue* value = root.find("accumulator")) task.accumulator = read_format(*value, {"f16", "bf16"});
}

void read_tensor_judging_keys(const TomlValue& entry, Tensor& tensor) {
  if (const TomlValue* list = entry.find("non_finite")) read_non_finite(*list, tensor);
  if (const TomlValue* ties = entry.find("ties")) {
    if (!tensor.is_output()) ties->fail("only an output can have `ties`", "move it to the tensor of indices");
    tensor.ties = static_cast<Ties>(choice_of(*ties, {"any", "lowest"}));
  }
}

}  // namespace warpsmith::task_keys
