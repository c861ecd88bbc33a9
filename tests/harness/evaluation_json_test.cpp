#include "harness/evaluation_json.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "harness/base/error.hpp"

namespace warpsmith::evaluation_json_test {
namespace {

Evaluation with_every_part() {
  const Measured time{{2, 3, 4}, "cupti"};
  const WorkloadProfile workload{
      .axes = {{"n", 8}},
      .declared_axes = {{"n", 64}},
      .time = time,
      .baseline_time = Measured{{5, 6, 7}, "cupti"},
      .speed_of_light_us = 1,
      .counters = {{"warp_instructions", 12}},
      .kernels = {{.name = "k", .limits_us = {{"DRAM", 1.5}}, .machine_code = MachineCode{3, {{"LDG", 1}}}}},
      .hotspots = {{.line = 3, .message = "waste", .other_lines = {4}}},
      .counter_source = CounterSource::card,
      .rivals = {{"cuBLAS", time, {1.5, 1.4, 1.6}}},
      .roofline = {.peak_tflops = 60, .peak_gb_per_s = 3000, .split_precision_us = 0.5},
      .line_costs = {{3, 0.5}},
      .prepare_time = time};
  return {.device = {"gpu", "H100", "sm_90a"},
          .seed = 7,
          .accuracy = {1, 40, 2},
          .accepted = {{Verdict::race, "benign", 3}},
          .workloads = {workload},
          .speedup = Speedup{2, 1.9, 2.1}};
}

/// Of every object that has fixed names, as against those that map axes or counters to numbers.
std::vector<Json::json_pointer> records_in(const Json& value, const Json::json_pointer& at = Json::json_pointer()) {
  const std::set<std::string> maps{"axes",    "declared_axes",      "counters",
                                   "opcodes", "modelled_limits_us", "flops_by_unit"};
  std::vector<Json::json_pointer> found;
  if (!value.is_structured() || (!at.empty() && maps.contains(at.back()))) return found;
  if (value.is_object()) found.push_back(at);
  for (const auto& [key, member] : value.items())
    std::ranges::copy(records_in(member, at / key), std::back_inserter(found));
  return found;
}

TEST(EvaluationJson, PassesOverUnknownFieldsAtEveryLevel) {
  const Json written = evaluation_to_json(with_every_part());
  Json later = written;
  for (const Json::json_pointer& record : records_in(written)) later[record]["added_later"] = {{"a", 1}};
  EXPECT_EQ(evaluation_to_json(evaluation_from_json(later)), written);
}

TEST(EvaluationJson, NeedsOnlyTheVerdictAndEachTimeWithItsBasis) {
  const Json written = evaluation_to_json(with_every_part());
  std::vector<std::string> needed;
  for (const Json::json_pointer& record : records_in(written)) {
    for (const auto& [key, member] : written[record].items()) {
      Json lacking = written;
      lacking[record].erase(key);
      try {
        std::ignore = evaluation_from_json(lacking);
      } catch (const Json::exception&) {
        needed.push_back((record / key).to_string());
      }
    }
  }
  EXPECT_THAT(needed, testing::UnorderedElementsAre("/verdict", "/workloads/0/basis", "/workloads/0/time_us",
                                                    "/workloads/0/rivals/0/basis", "/workloads/0/rivals/0/time_us"));
}

TEST(EvaluationJson, NeverTakesWhatItDoesNotKnowForCorrect) {
  EXPECT_EQ(evaluation_from_json({{"verdict", "race"}}).verdict(), Verdict::race);
  const Evaluation later = evaluation_from_json({{"verdict", "too_hot"}, {"finding", {{"message", "it melts"}}}});
  EXPECT_EQ(later.verdict(), Verdict::unsupported);
  EXPECT_EQ(later.finding.value().message, "too_hot: it melts");
  EXPECT_THROW(std::ignore = evaluation_from_json({{"format", 2}, {"verdict", "correct"}}), InputError);
}

}  // namespace
}  // namespace warpsmith::evaluation_json_test
