#include "agents/strategies/niche.hpp"

#include <algorithm>

#include "harness/evaluation.hpp"

namespace warpsmith::agents {
namespace {

int steps_passed(int value, std::initializer_list<int> steps) {
  return static_cast<int>(std::ranges::count_if(steps, [&](int step) { return value > step; }));
}

}  // namespace

Niche niche_of(const Evaluation& evaluation) {
  if (evaluation.workloads.empty() || evaluation.workloads.front().kernels.empty()) return {};
  const WorkloadProfile& workload = evaluation.workloads.front();
  const KernelProfile& largest = *std::ranges::max_element(workload.kernels, {}, &KernelProfile::share);
  const auto count = [&](std::string_view name) { return value_named(workload.counters, name).value_or(0); };
  constexpr double wide_request_bytes = 32 * 8;
  const double requests = count("global_load_requests") + count("global_store_requests");
  const int by_warps = count("tensor_instructions") > 0 ? 1 : 0;
  return {.tensor_cores = count("warpgroup_operations") > 0 ? 2 : by_warps,
          .copies_asynchronously = count("copy_waits") + count("bulk_copy_bytes") > 0,
          .has_wide_accesses = requests > 0 && count("global_bytes_requested") >= wide_request_bytes * requests,
          .has_several_kernels = workload.kernels.size() > 1,
          .shared_memory = steps_passed(largest.shared_bytes, {0, 8192}),
          .registers = steps_passed(largest.registers, {32, 96})};
}

}  // namespace warpsmith::agents
