#include "harness/verify/oracle/weak_task.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

/// A way to fill an output without doing the task.
struct Fake {
  std::string name;
  std::function<std::vector<double>(const Case&)> values;
};

class WeaknessSearch {
 public:
  WeaknessSearch(const Task& task, Budget& budget, Oracle& oracle, std::uint64_t seed)
      : task_(task), budget_(budget), oracle_(oracle), wanted_(wanted_cases(task, seed)) {}

  /// Empty if the output rejects them all.
  [[nodiscard]] std::optional<std::string> accepted_fake(std::size_t output) {
    for (const Fake& fake : fakes_for(output)) {
      const auto passes = [&](const WantedCase& wanted) { return accepts(budget_.fit_case(wanted), output, fake); };
      if (std::ranges::all_of(wanted_, passes)) return fake.name;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::vector<double> truth(const Case& test, std::size_t output) {
    return values_of(oracle_.processor(), oracle_.truth(test)[output]);
  }

  [[nodiscard]] std::vector<Fake> fakes_for(std::size_t output) {
    const auto filled = [this, output](double value) {
      return [=, this](const Case& test) { return std::vector(task_.tensors[output].elements(test.axes), value); };
    };
    std::vector<Fake> fakes{{"all zeros", filled(0)}};
    if (const std::vector<double> first = truth(budget_.fit_case(wanted_.front()), output); !first.empty()) {
      fakes.push_back({fmt::format("the constant {:.6g}", first[0]), filled(first[0])});
    }
    for (std::size_t i = 0; i < task_.tensors.size(); ++i) {
      if (!task_.tensors[i].is_input()) continue;
      fakes.push_back({i == output ? "left as it was" : fmt::format("a copy of `{}`", task_.tensors[i].name),
                       [this, i](const Case& test) { return input_values(task_, i, test); }});
    }
    if (std::ranges::none_of(task_.tensors, &Tensor::is_input)) return fakes;
    fakes.push_back({"the answer for other input values", [this, output](Case test) {
                       ++test.redraw;
                       return truth(test, output);
                     }});
    return fakes;
  }

  [[nodiscard]] bool accepts(const Case& test, std::size_t output, const Fake& fake) {
    const Tensor& tensor = task_.tensors[output];
    const DTypeInfo& type = info(tensor.dtype);
    const std::vector<double> values = fake.values(test);
    const auto fits = [&](double value) { return type.is_float() || (value >= type.lowest && value <= type.highest); };
    if (values.size() != tensor.elements(test.axes) || !std::ranges::all_of(values, fits)) return false;
    Bytes bytes(values.size() * type.bytes);
    encode(tensor.dtype, values, bytes.data());
    Outputs outputs(task_.tensors.size());
    outputs[output] = Array::on_host(bytes, tensor.dtype);
    try {
      static_cast<void>(oracle_.judge(test, outputs));
      return true;
    } catch (const Rejection& rejection) {
      if (rejection.finding.verdict != Verdict::wrong_result) throw;
      return false;
    }
  }

  const Task& task_;
  Budget& budget_;
  Oracle& oracle_;
  std::vector<WantedCase> wanted_;
};

std::string remedy_for(const Task& task) {
  std::vector<std::string> ranged;
  for (const Tensor& tensor : task.tensors) {
    if (tensor.is_input() && tensor.range) ranged.push_back("`" + tensor.name + "`");
  }
  for (const Scalar& scalar : task.scalars) ranged.push_back("`" + scalar.name + "`");
  std::string remedy = ranged.empty() ? "" : fmt::format("widen the values of {}, or ", join(ranged, ", "));
  if (task.precision || task.accumulator) remedy += "permit less loss of precision, or ";
  return remedy + "give the task outputs that depend on all of the work";
}

}  // namespace

std::optional<std::string> find_weakness(const Task& task, Budget& budget, Oracle& host_oracle, std::uint64_t seed) {
  if (task.may_be_weak) return std::nullopt;
  WeaknessSearch search(task, budget, host_oracle, seed);
  std::vector<std::string> accepted;
  for (std::size_t i = 0; i < task.tensors.size(); ++i) {
    if (!task.tensors[i].is_output()) continue;
    const std::optional<std::string> fake = search.accepted_fake(i);
    if (!fake) return std::nullopt;
    accepted.push_back(fmt::format("`{}` is {}", task.tensors[i].name, *fake));
  }
  return fmt::format(
      "the task is too weak: every case passes if {}, so a kernel that skips the work would win\n"
      "help: {}. If that really is the right answer, add allow = [\"weak_task\"] at the top of {}",
      join(accepted, " and "), remedy_for(task), task.file.string());
}

}  // namespace warpsmith
