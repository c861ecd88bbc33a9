#include "harness/gpu/profiler.hpp"

#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <fmt/core.h>

namespace warpsmith::gpu {
namespace {

/// Each range costs memory, and a wait for the card in every pass.
constexpr std::size_t most_kernels = 256;

/// The Range Profiler, turned on for one plan.
class RangeSession {
 public:
  RangeSession(Card& card, const Cupti& cupti) : card_(card), cupti_(cupti) {
    auto enable = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_Enable_Params, .ctx = card.context());
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerEnable, &enable);
    profiler_ = enable.pRangeProfilerObject;
  }
  RangeSession(const RangeSession&) = delete;
  RangeSession& operator=(const RangeSession&) = delete;
  ~RangeSession() {
    card_.clean_up([this] {
      auto disable = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_Disable_Params, .pRangeProfilerObject = profiler_);
      WARPSMITH_CUPTI_TRY(cupti_, cuptiRangeProfilerDisable, &disable);
    });
  }

  void configure(MetricSet& metrics, std::size_t ranges) {
    auto size =
        WARPSMITH_PARAMETERS(CUpti_RangeProfiler_GetCounterDataSize_Params, .pRangeProfilerObject = profiler_,
                             .pMetricNames = metrics.cupti_names().data(), .numMetrics = metrics.cupti_names().size(),
                             .maxNumOfRanges = ranges, .maxNumRangeTreeNodes = static_cast<std::uint32_t>(ranges));
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerGetCounterDataSize, &size);
    data_.resize(size.counterDataSize);
    auto image =
        WARPSMITH_PARAMETERS(CUpti_RangeProfiler_CounterDataImage_Initialize_Params, .pRangeProfilerObject = profiler_,
                             .counterDataSize = data_.size(), .pCounterData = data_.data());
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerCounterDataImageInitialize, &image);
    auto settings =
        WARPSMITH_PARAMETERS(CUpti_RangeProfiler_SetConfig_Params, .pRangeProfilerObject = profiler_,
                             .configSize = metrics.configuration().size(), .pConfig = metrics.configuration().data(),
                             .counterDataImageSize = data_.size(), .pCounterDataImage = data_.data(),
                             .range = CUPTI_AutoRange, .replayMode = CUPTI_UserReplay, .maxRangesPerPass = ranges,
                             .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0, .targetNestingLevel = 1);
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerSetConfig, &settings);
  }

  /// Returns whether that was the last pass.
  [[nodiscard]] bool run_pass(Replay& replay) {
    auto start = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_Start_Params, .pRangeProfilerObject = profiler_);
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerStart, &start);
    replay.enqueue();
    replay.finish();
    auto stop = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_Stop_Params, .pRangeProfilerObject = profiler_);
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerStop, &stop);
    return stop.isAllPassSubmitted != 0;
  }

  [[nodiscard]] HardwareCounters results(MetricSet& metrics, std::size_t kernels) {
    auto decode = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_DecodeData_Params, .pRangeProfilerObject = profiler_);
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerDecodeData, &decode);
    auto info = WARPSMITH_PARAMETERS(CUpti_RangeProfiler_GetCounterDataInfo_Params, .pCounterDataImage = data_.data(),
                                     .counterDataImageSize = data_.size());
    WARPSMITH_CUPTI(cupti_, cuptiRangeProfilerGetCounterDataInfo, &info);
    if (decode.numOfRangeDropped > 0 || info.numTotalRanges < kernels) {
      throw CuptiFailure("CUPTI lost the counters of some kernels");
    }
    return metrics.evaluate(data_, info.numTotalRanges);
  }

 private:
  Card& card_;
  const Cupti& cupti_;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> data_;
};

}  // namespace

const Cupti& Profiler::started_cupti() {
  if (cupti_) return *cupti_;
  const Cupti& cupti = cupti_.emplace();
  auto start = WARPSMITH_PARAMETERS(CUpti_Profiler_Initialize_Params);
  WARPSMITH_CUPTI(cupti, cuptiProfilerInitialize, &start);

  auto support = WARPSMITH_PARAMETERS(CUpti_Profiler_DeviceSupported_Params, .cuDevice = card_.device(),
                                      .api = CUPTI_PROFILER_RANGE_PROFILING);
  WARPSMITH_CUPTI(cupti, cuptiProfilerDeviceSupported, &support);
  if (support.isSupported != CUPTI_PROFILER_CONFIGURATION_SUPPORTED) {
    const bool is_switched_off = support.vGpu == CUPTI_PROFILER_CONFIGURATION_DISABLED;
    Cupti::require(is_switched_off ? CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES : CUPTI_ERROR_NOT_SUPPORTED,
                   "cuptiProfilerDeviceSupported");
  }

  auto name =
      WARPSMITH_PARAMETERS(CUpti_Device_GetChipName_Params, .deviceIndex = static_cast<std::size_t>(card_.device()));
  WARPSMITH_CUPTI(cupti, cuptiDeviceGetChipName, &name);
  chip_ = name.pChipName;

  // The first call gives the size.
  auto available = WARPSMITH_PARAMETERS(CUpti_Profiler_GetCounterAvailability_Params, .ctx = card_.context());
  WARPSMITH_CUPTI(cupti, cuptiProfilerGetCounterAvailability, &available);
  availability_.resize(available.counterAvailabilityImageSize);
  available.pCounterAvailabilityImage = availability_.data();
  WARPSMITH_CUPTI(cupti, cuptiProfilerGetCounterAvailability, &available);
  return cupti;
}

MetricSet& Profiler::metric_set(CounterTier tier) {
  const Cupti& cupti = started_cupti();
  const bool has_dram = card_.attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED) == 0;
  return metric_sets_.try_emplace(tier, cupti, chip_, availability_, metrics_of(tier, has_dram)).first->second;
}

void Profiler::reset_state(const CounterRequest& request) {
  if (request.restore) request.restore();
  if (request.cold_cache) flusher_.flush();
}

HardwareCounters Profiler::collect(const CounterRequest& request, Replay& replay) {
  MetricSet& metrics = metric_set(request.tier);
  // Once unprofiled, to load the kernels and to meet a hang where we can poll for it.
  reset_state(request);
  replay.enqueue();
  replay.finish();

  RangeSession session(card_, started_cupti());
  // The driver may do a transfer with a kernel of its own.
  session.configure(metrics, replay.launches() + replay.transfers());
  for (std::size_t pass = 0; pass <= 2 * metrics.passes(); ++pass) {
    reset_state(request);
    if (session.run_pass(replay)) return session.results(metrics, replay.launches());
  }
  throw CuptiFailure("CUPTI asks for pass after pass");
}

std::optional<HardwareCounters> Profiler::count(const CounterRequest& request) {
  if (has_failed_) return std::nullopt;
  Replay replay(card_, *request.plan);
  if (replay.launches() == 0) return HardwareCounters{};
  if (replay.launches() > most_kernels) {
    card_.warn(fmt::format("the GPU's counters are not read for a call of more than {} launches", most_kernels));
    return std::nullopt;
  }
  try {
    HardwareCounters counters = collect(request, replay);
    memory_.check_guards(replay.suspect());
    return counters;
  } catch (const CuptiFailure& failure) {
    has_failed_ = true;
    card_.warn(fmt::format("the GPU's counters cannot be read: {}", failure.what()));
    return std::nullopt;
  }
}

}  // namespace warpsmith::gpu
