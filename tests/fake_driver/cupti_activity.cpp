// CUPTI's activity API, fed by the fake driver.

#include <cupti_activity.h>
#include <cupti_callbacks.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>
#include <vector>

#include "tests/fake_driver/hooks.hpp"
#include "tests/fake_driver/switches.hpp"

namespace {

using warpsmith::fake::hooks;
using warpsmith::fake::test_number;
using warpsmith::fake::test_switch;
using warpsmith::fake::Work;

struct Tracer {
  int reset = 0;
  bool is_subscribed = false;
  CUpti_BuffersCallbackRequestFunc request = nullptr;
  CUpti_BuffersCallbackCompleteFunc complete = nullptr;
  std::set<CUpti_ActivityKind> enabled;
  std::vector<std::vector<std::uint8_t>> records;
  int kernels_seen = 0;
  std::size_t dropped = 0;
};

Tracer& tracer() {
  static Tracer only;
  if (only.reset != hooks().resets) only = {.reset = hooks().resets};
  return only;
}

template <class Record>
void add_record(CUpti_ActivityKind kind, std::uint64_t start, std::uint64_t end) {
  if (!tracer().enabled.contains(kind)) return;
  Record record{};
  record.kind = kind;
  record.start = start;
  record.end = end;
  std::memcpy(tracer().records.emplace_back(sizeof record).data(), &record, sizeof record);
}

void trace(const Work& work) {
  if (work.kind == Work::Kind::copy) {
    return add_record<CUpti_ActivityMemcpy5>(CUPTI_ACTIVITY_KIND_MEMCPY, work.start_ns, work.end_ns);
  }
  if (work.kind == Work::Kind::fill) {
    return add_record<CUpti_ActivityMemset4>(CUPTI_ACTIVITY_KIND_MEMSET, work.start_ns, work.end_ns);
  }
  const std::string fault = ++tracer().kernels_seen > test_number("CUPTI_AFTER", 0) ? test_switch("CUPTI") : "";
  if (fault == "dropped") ++tracer().dropped;
  if (fault == "dropped" || fault == "silent") return;
  for (const CUpti_ActivityKind kind : {CUPTI_ACTIVITY_KIND_KERNEL, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}) {
    add_record<CUpti_ActivityKernel9>(kind, fault == "untimed" ? 0 : work.start_ns, work.end_ns);
  }
}

std::size_t size_of(CUpti_ActivityKind kind) {
  if (kind == CUPTI_ACTIVITY_KIND_MEMCPY) return sizeof(CUpti_ActivityMemcpy5);
  return kind == CUPTI_ACTIVITY_KIND_MEMSET ? sizeof(CUpti_ActivityMemset4) : sizeof(CUpti_ActivityKernel9);
}

void attach() {
  hooks().trace = tracer().enabled.empty() ? nullptr : &trace;
  hooks().serialises_kernels = tracer().enabled.contains(CUPTI_ACTIVITY_KIND_KERNEL);
}

}  // namespace

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle* subscriber, CUpti_CallbackFunc /*callback*/, void* /*user*/) {
  if (tracer().is_subscribed || test_switch("CUPTI") == "taken") return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
  tracer().is_subscribed = true;
  *subscriber = reinterpret_cast<CUpti_SubscriberHandle>(&tracer());
  return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber) {
  if (subscriber != reinterpret_cast<CUpti_SubscriberHandle>(&tracer())) return CUPTI_ERROR_INVALID_PARAMETER;
  return std::exchange(tracer().is_subscribed, false) ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
                                           CUpti_BuffersCallbackCompleteFunc complete) {
  if (request == nullptr || complete == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  tracer().request = request;
  tracer().complete = complete;
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
  const auto& enabled = tracer().enabled;
  if ((kind == CUPTI_ACTIVITY_KIND_KERNEL && enabled.contains(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) ||
      (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && enabled.contains(CUPTI_ACTIVITY_KIND_KERNEL))) {
    return CUPTI_ERROR_NOT_COMPATIBLE;
  }
  tracer().enabled.insert(kind);
  attach();
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
  tracer().enabled.erase(kind);
  attach();
  return CUPTI_SUCCESS;
}

/// Records come in no order, spread over several buffers, and only once the host has synchronised.
CUptiResult cuptiActivityFlushAll(std::uint32_t /*flag*/) {
  constexpr int records_per_buffer = 100;
  if (tracer().request == nullptr) return CUPTI_ERROR_INVALID_OPERATION;
  auto& records = tracer().records;
  while (!records.empty() && !hooks().has_unsynchronised_work) {
    std::uint8_t* buffer = nullptr;
    std::size_t size = 0;
    std::size_t max_records = 0;
    tracer().request(&buffer, &size, &max_records);
    if (size < sizeof(CUpti_ActivityKernel9) || reinterpret_cast<std::uintptr_t>(buffer) % 8 != 0) {
      tracer().dropped += std::exchange(records, {}).size();
      break;
    }
    std::size_t used = 0;
    for (int count = 0; count < records_per_buffer && !records.empty() && used + records.back().size() <= size;
         ++count) {
      std::ranges::copy(records.back(), buffer + used);
      used += records.back().size();
      records.pop_back();
    }
    tracer().complete(nullptr, 0, buffer, size, used);
  }
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(std::uint8_t* buffer, std::size_t used, CUpti_Activity** record) {
  if (buffer == nullptr) return CUPTI_ERROR_INVALID_PARAMETER;
  std::uint8_t* next =
      *record == nullptr ? buffer : reinterpret_cast<std::uint8_t*>(*record) + size_of((*record)->kind);
  if (next >= buffer + used) return CUPTI_ERROR_MAX_LIMIT_REACHED;
  *record = reinterpret_cast<CUpti_Activity*>(next);
  return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext /*context*/, std::uint32_t /*stream*/, std::size_t* dropped) {
  *dropped = std::exchange(tracer().dropped, 0);
  return CUPTI_SUCCESS;
}
