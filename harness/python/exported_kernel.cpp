#include "harness/python/exported_kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/slice.hpp"
#include "harness/python/bridge.hpp"

namespace warpsmith {
namespace {

Json range_json(const Range& range) {
  const auto end = [](const Range::End& own) {
    const auto* expression = std::get_if<Expression>(&own);
    return expression != nullptr ? Json(expression->text) : Json(std::get<double>(own));
  };
  return Json::array({end(range.low), end(range.high)});
}

Json axis_json(const Axis& axis) {
  return {{"name", axis.name},
          {"min", axis.min},
          {"max", axis.max},
          {"multiple_of", axis.multiple_of},
          {"values", axis.values},
          {"least", axis.least.value_or(Expression()).text},
          {"most", axis.most.value_or(Expression()).text}};
}

Json tensor_json(const Tensor& tensor) {
  constexpr std::array roles{"in", "out", "inout", "scratch"};
  Json shape = Json::array();
  for (const Expression& extent : tensor.shape) shape.push_back(extent.text);
  return {{"name", tensor.name},
          {"shape", shape},
          {"dtype", std::string(info(tensor.dtype).name)},
          {"role", roles.at(static_cast<std::size_t>(tensor.role))},
          {"range", tensor.range ? range_json(*tensor.range) : Json()},
          {"alignment", tensor.alignment}};
}

Json task_json(const Task& task) {
  Json object{{"name", task.name},        {"description", task.description}, {"axes", Json::array()},
              {"tensors", Json::array()}, {"scalars", Json::array()},        {"workloads", Json::array()}};
  for (const Axis& axis : task.axes) object["axes"].push_back(axis_json(axis));
  for (const Tensor& tensor : task.tensors) object["tensors"].push_back(tensor_json(tensor));
  for (const Scalar& scalar : task.scalars) {
    object["scalars"].push_back(
        {{"name", scalar.name}, {"dtype", std::string(info(scalar.dtype).name)}, {"range", range_json(scalar.range)}});
  }
  for (const Workload& workload : task.workloads) {
    Json& sizes = object["workloads"].emplace_back(Json::object());
    for (const auto& [name, value] : workload.axes) sizes[name] = value;
  }
  return object;
}

}  // namespace

void require_exportable(const Task& task) {
  if (!task.prepare.empty()) {
    throw InputError(
        "a task with `prepare` cannot be exported: an op has no time at which to run it\n"
        "help: make what it prepares an input of the task");
  }
  for (const Tensor& tensor : task.tensors) {
    if (tensor.strides.empty() && !tensor.storage && !tensor.is_on_host) continue;
    throw InputError(
        fmt::format("`{}` is not a dense tensor on the device, and only those can be exported", tensor.name));
  }
}

Json exported_kernel(const Task& task, const std::string& source, const Evaluation& evaluation) {
  if (evaluation.finding || evaluation.source_hash != content_hash({source})) {
    throw InputError("only a file that has been verified is exported");
  }
  const Slice slice(source, task.code());
  const IncludeScope scope(task, task.baseline);
  const std::optional<std::string> whole = with_headers_inlined(slice.text(), scope);
  std::vector<std::string> flags = task.compile_flags;
  std::erase_if(flags, [](const std::string& flag) { return flag.starts_with("-I"); });
  std::vector<std::string> folders;
  if (!whole) folders.assign(scope.folders().begin(), scope.folders().end());
  return {
      {"task", task_json(task)},
      {"folder", path_for_python(std::filesystem::absolute(task.file).parent_path())},
      {"contract", describe(task)},
      {"source", as_utf8(whole.value_or(slice.text()))},
      {"declarations", task.launcher + "\n" + task.state},
      {"setup", task.setup},
      {"call", task.call},
      {"flags", flags},
      {"include_folders", folders},
      {"architecture", evaluation.device.architecture},
      {"evidence", fmt::format("Verified by warpsmith on {}{} ({}): {} cases against the {}, seed {}.",
                               evaluation.device.kind == "gpu" ? "" : "an emulated ", evaluation.device.name,
                               evaluation.device.architecture, evaluation.cases, evaluation.oracle, evaluation.seed)}};
}

}  // namespace warpsmith
