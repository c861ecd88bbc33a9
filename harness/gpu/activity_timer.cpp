#include <cupti_activity.h>
#include <cupti_callbacks.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <mutex>

#include "harness/gpu/cupti.hpp"
#include "harness/gpu/timer.hpp"

namespace warpsmith::gpu {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{1} << 20;

struct FilledBuffer {
  std::unique_ptr<std::uint8_t, decltype(&std::free)> data;
  std::size_t used = 0;
};

/// CUPTI's callbacks carry no pointer of ours, and may come on its own thread.
struct Inbox {
  std::mutex mutex;
  std::vector<FilledBuffer> buffers;
};

Inbox& inbox() {
  // Never destroyed, since CUPTI's thread outlives static objects.
  static auto* const only = new Inbox;
  return *only;
}

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* size, std::size_t* max_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(buffer_bytes));
  *size = *buffer == nullptr ? 0 : buffer_bytes;
  *max_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*size*/,
                          std::size_t used) {
  const std::scoped_lock lock(inbox().mutex);
  inbox().buffers.push_back({{buffer, &std::free}, used});
}

void CUPTIAPI ignore_call(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                          const void* /*data*/) {}

/// What the records of one replay add up to.
struct Trace {
  std::size_t kernels = 0;
  std::size_t transfers = 0;
  std::uint64_t first_start = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t last_end = 0;
  bool has_bad_time = false;

  [[nodiscard]] bool matches(const Replay& replay) const {
    if (replay.is_opaque()) return kernels + transfers > 0;
    // The driver may split a large transfer.
    return kernels == replay.launches() && transfers >= replay.transfers() &&
           (replay.transfers() > 0 || transfers == 0);
  }

  // Later versions of each record only add fields after these.
  void add(const CUpti_Activity& record) {
    if (record.kind == CUPTI_ACTIVITY_KIND_KERNEL || record.kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
      add_as<CUpti_ActivityKernel9>(record, kernels);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
      add_as<CUpti_ActivityMemcpy5>(record, transfers);
    } else if (record.kind == CUPTI_ACTIVITY_KIND_MEMSET) {
      add_as<CUpti_ActivityMemset4>(record, transfers);
    }
  }

  template <class Record>
  void add_as(const CUpti_Activity& record, std::size_t& count) {
    const std::uint64_t start = reinterpret_cast<const Record&>(record).start;
    const std::uint64_t end = reinterpret_cast<const Record&>(record).end;
    has_bad_time = has_bad_time || start == 0 || end < start;
    first_start = std::min(first_start, start);
    last_end = std::max(last_end, end);
    ++count;
  }
};

/// CUPTI's one seat for a tool, and the kinds of record turned on while we have it.
class Subscription {
 public:
  Subscription(Card& card, const Cupti& cupti) : card_(card), cupti_(cupti) {
    WARPSMITH_CUPTI(cupti_, cuptiSubscribe, &subscriber_, &ignore_call, nullptr);
  }
  Subscription(const Subscription&) = delete;
  Subscription& operator=(const Subscription&) = delete;
  ~Subscription() {
    card_.clean_up([this] {
      for (const CUpti_ActivityKind kind : enabled_) WARPSMITH_CUPTI_TRY(cupti_, cuptiActivityDisable, kind);
      WARPSMITH_CUPTI_TRY(cupti_, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
      WARPSMITH_CUPTI_TRY(cupti_, cuptiUnsubscribe, subscriber_);
    });
  }

  void enable(CUpti_ActivityKind kind) {
    WARPSMITH_CUPTI(cupti_, cuptiActivityEnable, kind);
    enabled_.push_back(kind);
  }

 private:
  Card& card_;
  const Cupti& cupti_;
  CUpti_SubscriberHandle subscriber_ = nullptr;
  std::vector<CUpti_ActivityKind> enabled_;
};

class ActivityTimer : public Timer {
 public:
  ActivityTimer(Card& card, Gate& gate, bool concurrent) : card_(card), gate_(gate), subscription_(card, cupti_) {
    WARPSMITH_CUPTI(cupti_, cuptiActivityRegisterCallbacks, &lend_buffer, &take_buffer);
    subscription_.enable(concurrent ? CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL : CUPTI_ACTIVITY_KIND_KERNEL);
    subscription_.enable(CUPTI_ACTIVITY_KIND_MEMCPY);
    subscription_.enable(CUPTI_ACTIVITY_KIND_MEMSET);
  }

  [[nodiscard]] std::string name() const override { return "cupti"; }

  [[nodiscard]] double time_us(Replay& replay) override {
    collect();  // What came before: new inputs, the cache flush.
    Gate::Hold hold(gate_);
    replay.enqueue([&] { hold.open(); });
    hold.open();
    replay.finish();

    const Trace trace = collect();
    if (!trace.matches(replay)) throw CuptiFailure("CUPTI's records do not match the work that ran");
    if (trace.has_bad_time) throw CuptiFailure("CUPTI gave a record without a valid time");
    return trace.last_end == 0 ? 0 : static_cast<double>(trace.last_end - trace.first_start) / 1e3;
  }

 private:
  Trace collect() {
    // The card is idle, but CUPTI promises whole records only after a synchronising call. Forcing the flush leaves
    // none behind to turn up in a later sample.
    card_.check(card_.driver().cuCtxSynchronize(), "waiting for the card");
    WARPSMITH_CUPTI(cupti_, cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    std::size_t dropped = 0;
    WARPSMITH_CUPTI(cupti_, cuptiActivityGetNumDroppedRecords, nullptr, 0U, &dropped);
    if (dropped > 0) throw CuptiFailure(fmt::format("CUPTI dropped {} of its records", dropped));

    std::vector<FilledBuffer> buffers;
    {
      const std::scoped_lock lock(inbox().mutex);
      buffers.swap(inbox().buffers);
    }
    Trace trace;
    for (const auto& [data, used] : buffers) {
      CUpti_Activity* record = nullptr;
      while (used > 0 &&
             WARPSMITH_CUPTI_TRY(cupti_, cuptiActivityGetNextRecord, data.get(), used, &record) == CUPTI_SUCCESS) {
        trace.add(*record);
      }
    }
    return trace;
  }

  Card& card_;
  Gate& gate_;
  Cupti cupti_;
  Subscription subscription_;
};

}  // namespace

std::unique_ptr<Timer> make_activity_timer(Card& card, Gate& gate, bool concurrent) {
  return std::make_unique<ActivityTimer>(card, gate, concurrent);
}

}  // namespace warpsmith::gpu
