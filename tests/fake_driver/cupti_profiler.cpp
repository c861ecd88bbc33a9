// CUPTI's Range Profiler and its host API, with the emulator's counts. Metrics that the emulator lacks are NaN.

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/fake_driver/hooks.hpp"
#include "tests/fake_driver/switches.hpp"

using warpsmith::fake::current_context;
using warpsmith::fake::hooks;
using warpsmith::fake::test_switch;
using warpsmith::fake::Work;

struct CUpti_Profiler_Host_Object {  // NOLINT(readability-identifier-naming): CUPTI's name.
  std::set<std::string> metrics;
};

namespace {

constexpr const char* chip = "GH100";
constexpr std::size_t availability_bytes = 64;
constexpr std::size_t metrics_per_pass = 8;

/// A configuration image is its number of passes. A counter image is this, then a Work for each range.
struct ImageHeader {
  std::size_t capacity = 0;
  std::size_t ranges = 0;
};

struct Profiler {
  int reset = 0;
  bool is_initialised = false;
  bool is_enabled = false;
  bool is_running = false;
  std::uint8_t* image = nullptr;
  std::size_t passes_left = 0;
  std::size_t ranges_per_pass = 0;
  std::vector<Work> first_pass;
  std::vector<Work> this_pass;
};

Profiler& profiler() {
  static Profiler only;
  if (only.reset != hooks().resets) only = {.reset = hooks().resets};
  return only;
}

CUpti_RangeProfiler_Object* handle() { return reinterpret_cast<CUpti_RangeProfiler_Object*>(&profiler()); }

/// The real library crashes too, if called after its start has failed.
void crash_unless_initialised() {
  if (!profiler().is_initialised) std::abort();
}

template <class Value>
Value read_from(const std::uint8_t* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

double value_of(const std::string& metric, const Work& work) {
  const std::map<std::string, std::uint64_t> known{
      {"gpu__time_duration.sum", work.end_ns - work.start_ns},
      {"sm__cycles_elapsed.avg.per_second", 100'000'000},
      {"smsp__inst_executed.sum", work.counters.warp_instructions},
      {"l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum", work.counters.global_load_requests},
      {"l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum", work.counters.global_load_sectors},
      {"l1tex__t_requests_pipe_lsu_mem_global_op_st.sum", work.counters.global_store_requests},
      {"l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum", work.counters.global_store_sectors},
      {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", work.counters.shared_bank_conflicts},
      {"l1tex__data_pipe_lsu_wavefronts_mem_shared.sum", work.counters.shared_wavefronts}};
  if (metric.find("long_scoreboard") != std::string::npos) {
    return static_cast<double>(work.counters.global_round_trips) / static_cast<double>(work.counters.warp_instructions);
  }
  // Shares of a peak exist only when a test names the unit that is busy.
  if (const std::string busy = test_switch("BUSY_UNIT");
      !busy.empty() && metric.find("pct_of_peak") != std::string::npos) {
    return metric.find(busy) != std::string::npos ? 85 : 10;
  }
  return known.contains(metric) ? static_cast<double>(known.at(metric)) : NAN;
}

}  // namespace

#define REQUIRE(condition, error) \
  if (!(condition)) return CUPTI_ERROR_##error
#define REQUIRE_SIZE(Type) REQUIRE(p->structSize == Type##_STRUCT_SIZE && p->pPriv == nullptr, INVALID_PARAMETER)
#define REQUIRE_SESSION(Type)                                      \
  REQUIRE_SIZE(Type);                                              \
  REQUIRE(p->pRangeProfilerObject == handle(), INVALID_PARAMETER); \
  REQUIRE(profiler().is_enabled, INVALID_OPERATION)

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Initialize_Params);
  REQUIRE(current_context() != nullptr, NOT_INITIALIZED);
  REQUIRE(test_switch("CUPTI") != "taken", MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
  profiler().is_initialised = true;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerDeviceSupported(CUpti_Profiler_DeviceSupported_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_DeviceSupported_Params);
  p->isSupported = test_switch("CUPTI") == "unsupported" ? CUPTI_PROFILER_CONFIGURATION_UNSUPPORTED
                                                         : CUPTI_PROFILER_CONFIGURATION_SUPPORTED;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* p) {
  crash_unless_initialised();
  REQUIRE_SIZE(CUpti_Device_GetChipName_Params);
  p->pChipName = chip;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerGetCounterAvailability(CUpti_Profiler_GetCounterAvailability_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_GetCounterAvailability_Params);
  REQUIRE(test_switch("CUPTI") != "denied", INSUFFICIENT_PRIVILEGES);
  REQUIRE(!profiler().is_enabled, INVALID_OPERATION);
  if (p->pCounterAvailabilityImage != nullptr) {
    REQUIRE(p->counterAvailabilityImageSize >= availability_bytes, INVALID_PARAMETER);
    std::fill_n(p->pCounterAvailabilityImage, availability_bytes, 1);
  }
  p->counterAvailabilityImageSize = availability_bytes;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostInitialize(CUpti_Profiler_Host_Initialize_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_Initialize_Params);
  REQUIRE(p->profilerType == CUPTI_PROFILER_TYPE_RANGE_PROFILER && std::strcmp(p->pChipName, chip) == 0,
          INVALID_PARAMETER);
  p->pHostObject = new CUpti_Profiler_Host_Object;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostDeinitialize(CUpti_Profiler_Host_Deinitialize_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_Deinitialize_Params);
  delete p->pHostObject;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostConfigAddMetrics(CUpti_Profiler_Host_ConfigAddMetrics_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_ConfigAddMetrics_Params);
  p->pHostObject->metrics.insert(p->ppMetricNames, p->ppMetricNames + p->numMetrics);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImageSize(CUpti_Profiler_Host_GetConfigImageSize_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_GetConfigImageSize_Params);
  p->configImageSize = 1;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetConfigImage(CUpti_Profiler_Host_GetConfigImage_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_GetConfigImage_Params);
  REQUIRE(p->configImageSize == 1, INVALID_PARAMETER);
  *p->pConfigImage = (p->pHostObject->metrics.size() + metrics_per_pass - 1) / metrics_per_pass;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostGetNumOfPasses(CUpti_Profiler_Host_GetNumOfPasses_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_GetNumOfPasses_Params);
  p->numOfPasses = *p->pConfigImage;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiProfilerHostEvaluateToGpuValues(CUpti_Profiler_Host_EvaluateToGpuValues_Params* p) {
  REQUIRE_SIZE(CUpti_Profiler_Host_EvaluateToGpuValues_Params);
  REQUIRE(p->rangeIndex < read_from<ImageHeader>(p->pCounterDataImage).ranges, INVALID_PARAMETER);
  const auto work = read_from<Work>(p->pCounterDataImage + sizeof(ImageHeader) + p->rangeIndex * sizeof(Work));
  for (std::size_t index = 0; index < p->numMetrics; ++index) {
    REQUIRE(p->pHostObject->metrics.contains(p->ppMetricNames[index]), INVALID_METRIC_NAME);
    p->pMetricValues[index] = value_of(p->ppMetricNames[index], work);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerEnable(CUpti_RangeProfiler_Enable_Params* p) {
  crash_unless_initialised();
  REQUIRE_SIZE(CUpti_RangeProfiler_Enable_Params);
  REQUIRE(p->ctx != nullptr && p->ctx == current_context(), INVALID_CONTEXT);
  REQUIRE(!profiler().is_enabled && !hooks().trace, INVALID_OPERATION);
  profiler() = {.reset = profiler().reset, .is_initialised = true, .is_enabled = true};
  p->pRangeProfilerObject = handle();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDisable(CUpti_RangeProfiler_Disable_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_Disable_Params);
  profiler().is_enabled = false;
  hooks().profile = nullptr;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataSize(CUpti_RangeProfiler_GetCounterDataSize_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_GetCounterDataSize_Params);
  REQUIRE(p->numMetrics > 0 && p->maxNumOfRanges > 0 && p->maxNumRangeTreeNodes >= p->maxNumOfRanges,
          INVALID_PARAMETER);
  p->counterDataSize = sizeof(ImageHeader) + p->maxNumOfRanges * sizeof(Work);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerCounterDataImageInitialize(CUpti_RangeProfiler_CounterDataImage_Initialize_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_CounterDataImage_Initialize_Params);
  REQUIRE(p->counterDataSize > sizeof(ImageHeader), INVALID_PARAMETER);
  const ImageHeader header{.capacity = (p->counterDataSize - sizeof(ImageHeader)) / sizeof(Work)};
  std::memcpy(p->pCounterData, &header, sizeof header);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerSetConfig(CUpti_RangeProfiler_SetConfig_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_SetConfig_Params);
  REQUIRE(p->range == CUPTI_AutoRange && p->replayMode == CUPTI_UserReplay, NOT_SUPPORTED);
  REQUIRE(p->configSize == 1 && p->passIndex == 0 && p->numNestingLevels == 1 && p->minNestingLevel == 1 &&
              p->targetNestingLevel == 1 && read_from<ImageHeader>(p->pCounterDataImage).capacity > 0,
          INVALID_PARAMETER);
  profiler().image = p->pCounterDataImage;
  profiler().passes_left = *p->pConfig;
  profiler().ranges_per_pass = p->maxRangesPerPass;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStart(CUpti_RangeProfiler_Start_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_Start_Params);
  REQUIRE(profiler().passes_left > 0 && !profiler().is_running, INVALID_OPERATION);
  REQUIRE(test_switch("CUPTI") != "busy", HARDWARE_BUSY);
  profiler().is_running = true;
  profiler().this_pass.clear();
  hooks().profile = [](const Work& work) {
    if (work.kind == Work::Kind::kernel) profiler().this_pass.push_back(work);
  };
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerStop(CUpti_RangeProfiler_Stop_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_Stop_Params);
  Profiler& state = profiler();
  REQUIRE(state.is_running, INVALID_OPERATION);
  state.is_running = false;
  hooks().profile = nullptr;
  if (state.first_pass.empty()) state.first_pass = state.this_pass;
  REQUIRE(state.this_pass.size() == state.first_pass.size(), UNKNOWN);
  p->isAllPassSubmitted = --state.passes_left == 0;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerDecodeData(CUpti_RangeProfiler_DecodeData_Params* p) {
  REQUIRE_SESSION(CUpti_RangeProfiler_DecodeData_Params);
  const Profiler& state = profiler();
  REQUIRE(state.image != nullptr && state.passes_left == 0, INVALID_OPERATION);
  auto header = read_from<ImageHeader>(state.image);
  header.ranges = std::min({header.capacity, state.ranges_per_pass, state.this_pass.size()});
  if (test_switch("CUPTI") == "dropped") header.ranges = 0;
  p->numOfRangeDropped = state.this_pass.size() - header.ranges;
  std::memcpy(state.image, &header, sizeof header);
  std::memcpy(state.image + sizeof header, state.this_pass.data(), header.ranges * sizeof(Work));
  return CUPTI_SUCCESS;
}

CUptiResult cuptiRangeProfilerGetCounterDataInfo(CUpti_RangeProfiler_GetCounterDataInfo_Params* p) {
  REQUIRE_SIZE(CUpti_RangeProfiler_GetCounterDataInfo_Params);
  p->numTotalRanges = read_from<ImageHeader>(p->pCounterDataImage).ranges;
  return CUPTI_SUCCESS;
}
