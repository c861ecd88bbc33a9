#include "harness/gpu/metrics.hpp"

#include <cupti_profiler_host.h>

#include <array>
#include <cmath>

#include "harness/base/text.hpp"

namespace warpsmith::gpu {
namespace {

using enum CounterTier;

// The quick tier is chosen to fit one pass.
constexpr std::array all_metrics{
    Metric{"duration_ns", "gpu__time_duration.sum", quick},
    Metric{"sm_clock_hz", "sm__cycles_elapsed.avg.per_second", quick},
    Metric{"dram_throughput_percent", "gpu__dram_throughput.avg.pct_of_peak_sustained_elapsed", quick},
    Metric{"dram_bytes", "dram__bytes.sum", quick},
    Metric{"occupancy_percent", "sm__warps_active.avg.pct_of_peak_sustained_active", quick},
    Metric{"tensor_pipe_percent", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed", quick},
    Metric{"warp_instructions", "smsp__inst_executed.sum", quick},
    Metric{"issue_active_percent", "smsp__issue_active.avg.pct_of_peak_sustained_active", quick},
    Metric{"sm_throughput_percent", "sm__throughput.avg.pct_of_peak_sustained_elapsed", full},
    Metric{"memory_throughput_percent", "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed", full},
    Metric{"l1_hit_percent", "l1tex__t_sector_hit_rate.pct", full},
    Metric{"l2_hit_percent", "lts__t_sector_hit_rate.pct", full},
    Metric{"global_load_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", full},
    Metric{"global_load_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", full},
    Metric{"global_store_requests", "l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", full},
    Metric{"global_store_sectors", "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", full},
    Metric{"shared_bank_conflicts", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", full},
    Metric{"shared_wavefronts", "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", full},
    Metric{"local_load_sectors", "l1tex__t_sectors_pipe_lsu_mem_local_op_ld.sum", full},
    Metric{"local_store_sectors", "l1tex__t_sectors_pipe_lsu_mem_local_op_st.sum", full},
    Metric{"threads_per_instruction", "smsp__thread_inst_executed_per_inst_executed.ratio", full},
    Metric{"stall_long_scoreboard", "smsp__average_warps_issue_stalled_long_scoreboard_per_issue_active.ratio", full},
    Metric{"stall_short_scoreboard", "smsp__average_warps_issue_stalled_short_scoreboard_per_issue_active.ratio", full},
    Metric{"stall_barrier", "smsp__average_warps_issue_stalled_barrier_per_issue_active.ratio", full},
    Metric{"stall_mio_throttle", "smsp__average_warps_issue_stalled_mio_throttle_per_issue_active.ratio", full},
    Metric{"stall_lg_throttle", "smsp__average_warps_issue_stalled_lg_throttle_per_issue_active.ratio", full},
    Metric{"stall_math_pipe", "smsp__average_warps_issue_stalled_math_pipe_throttle_per_issue_active.ratio", full},
    Metric{"stall_wait", "smsp__average_warps_issue_stalled_wait_per_issue_active.ratio", full},
};

}  // namespace

std::vector<Metric> metrics_of(CounterTier tier, bool has_dram) {
  std::vector<Metric> chosen;
  for (const Metric& metric : all_metrics) {
    if (metric.tier <= tier && (has_dram || !contains(metric.name, "dram"))) chosen.push_back(metric);
  }
  return chosen;
}

HardwareCounters combine(const std::vector<Metric>& metrics, const std::vector<std::vector<double>>& kernels) {
  HardwareCounters counters;
  for (std::size_t index = 0; index < metrics.size(); ++index) {
    const bool is_sum = std::string_view(metrics[index].cupti_name).ends_with(".sum");
    double total = 0;
    double weights = 0;
    for (const std::vector<double>& values : kernels) {
      // A ratio over no events is NaN.
      const double weight = is_sum ? 1 : values.front();
      if (!std::isfinite(values[index]) || !std::isfinite(weight)) continue;
      total += weight * values[index];
      weights += weight;
    }
    if (weights > 0) counters[metrics[index].name] = is_sum ? total : total / weights;
  }
  return counters;
}

MetricSet::MetricSet(const Cupti& cupti, const std::string& chip, std::span<const std::uint8_t> availability,
                     std::vector<Metric> metrics)
    : cupti_(cupti), metrics_(std::move(metrics)) {
  for (const Metric& metric : metrics_) names_.push_back(metric.cupti_name);
  auto start = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_Initialize_Params,
                                    .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip.c_str(),
                                    .pCounterAvailabilityImage = availability.empty() ? nullptr : availability.data());
  WARPSMITH_CUPTI(cupti, cuptiProfilerHostInitialize, &start);
  host_ = {start.pHostObject, [&cupti](CUpti_Profiler_Host_Object* host) {
             auto end = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_Deinitialize_Params, .pHostObject = host);
             WARPSMITH_CUPTI_TRY(cupti, cuptiProfilerHostDeinitialize, &end);
           }};

  auto add = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_ConfigAddMetrics_Params, .pHostObject = host_.get(),
                                  .ppMetricNames = names_.data(), .numMetrics = names_.size());
  WARPSMITH_CUPTI(cupti, cuptiProfilerHostConfigAddMetrics, &add);
  auto size = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_GetConfigImageSize_Params, .pHostObject = host_.get());
  WARPSMITH_CUPTI(cupti, cuptiProfilerHostGetConfigImageSize, &size);
  configuration_.resize(size.configImageSize);
  auto image = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_GetConfigImage_Params, .pHostObject = host_.get(),
                                    .configImageSize = configuration_.size(), .pConfigImage = configuration_.data());
  WARPSMITH_CUPTI(cupti, cuptiProfilerHostGetConfigImage, &image);
  auto passes = WARPSMITH_PARAMETERS(CUpti_Profiler_Host_GetNumOfPasses_Params,
                                     .configImageSize = configuration_.size(), .pConfigImage = configuration_.data());
  WARPSMITH_CUPTI(cupti, cuptiProfilerHostGetNumOfPasses, &passes);
  passes_ = passes.numOfPasses;
}

HardwareCounters MetricSet::evaluate(std::span<const std::uint8_t> counter_data, std::size_t kernels) {
  std::vector<std::vector<double>> values(kernels, std::vector<double>(names_.size()));
  for (std::size_t kernel = 0; kernel < kernels; ++kernel) {
    auto evaluation = WARPSMITH_PARAMETERS(
        CUpti_Profiler_Host_EvaluateToGpuValues_Params, .pHostObject = host_.get(),
        .pCounterDataImage = counter_data.data(), .counterDataImageSize = counter_data.size(), .rangeIndex = kernel,
        .ppMetricNames = names_.data(), .numMetrics = names_.size(), .pMetricValues = values[kernel].data());
    WARPSMITH_CUPTI(cupti_, cuptiProfilerHostEvaluateToGpuValues, &evaluation);
  }
  return combine(metrics_, values);
}

}  // namespace warpsmith::gpu
