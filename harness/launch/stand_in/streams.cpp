// Streams, events, and the ways in which the host waits.

#include "link.hpp"

namespace warpsmith::stand_in {
namespace {

/// For each handle given out, whether it is still there.
Payload& live_handles() {
  static Payload live;
  return live;
}

uint32_t checked_handle(const void* handle, const char* otherwise) {
  const uint64_t index = (word(handle) - protocol::first_handle) / 2;
  if (index >= live_handles().size() || live_handles()[index] == 0) fail(otherwise);
  return static_cast<uint32_t>(word(handle));
}

uint32_t event_number(cudaEvent_t event) {
  return checked_handle(event, "a CUDA call was given an event that was not created, or is destroyed");
}

cudaError_t destroy_handle(uint32_t number) {
  if (number < protocol::first_handle) return fail("the launcher destroys a stream that it did not create");
  live_handles()[(number - protocol::first_handle) / 2] = 0;
  return cudaSuccess;
}

/// Work takes a while, so that only a launcher that polls until it is done has waited for it.
cudaError_t poll_for(const Message& wait) {
  constexpr unsigned polls_needed = 100'000;
  static unsigned polls = 0;
  return ++polls % polls_needed == 0 ? wait_on_host(wait) : cudaErrorNotReady;
}

}  // namespace

uint32_t new_handle() {
  live_handles().push_back(1);
  return static_cast<uint32_t>(protocol::first_handle + 2 * (live_handles().size() - 1));
}

uint32_t number_of(cudaStream_t stream) {
  if (stream == nullptr || stream == cudaStreamLegacy) return protocol::legacy_stream;
  if (stream == cudaStreamPerThread || word(stream) == protocol::callers_stream) return word(stream);
  return checked_handle(stream, "a CUDA call was given a stream that was not created, or is destroyed");
}

cudaError_t wait_on_host(const Message& wait) {
  check_staging(true);
  finish_downloads();
  return enqueue(wait);
}

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

extern "C" {

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  const uintptr_t mark = (flags & cudaStreamNonBlocking) != 0 ? warpsmith::protocol::non_blocking : 0;
  return give(stream, reinterpret_cast<cudaStream_t>(new_handle() + mark));
}
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return cudaStreamCreateWithFlags(stream, 0); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return destroy_handle(number_of(stream)); }
cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned* flags) {
  return give(flags, (number_of(stream) & warpsmith::protocol::non_blocking) != 0 ? cudaStreamNonBlocking : 0);
}
cudaError_t cudaStreamGetPriority(cudaStream_t /*stream*/, int* priority) { return give(priority, 0); }
cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  give(least, 0);
  return give(greatest, -5);
}
// All are hints. An access policy window is dropped, so that nothing persists in L2 from one timed call to the next.
cudaError_t cudaStreamSetAttribute(cudaStream_t /*stream*/, cudaStreamAttrID /*which*/,
                                   const cudaStreamAttrValue* /*value*/) {
  return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return give(event, reinterpret_cast<cudaEvent_t>(uintptr_t{new_handle()}));
}
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return cudaEventCreate(event); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return destroy_handle(event_number(event)); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return enqueue({Request::record_event, {event_number(event)}, number_of(stream)});
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return flags == 0 ? cudaEventRecord(event, stream) : refuse("external events in a graph");
}
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return enqueue({Request::wait_for_event, {event_number(event)}, number_of(stream)});
}
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  return give(milliseconds, 0);
}

cudaError_t cudaDeviceSynchronize() { return wait_on_host({Request::synchronize_device}); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return wait_on_host({Request::synchronize_stream, {}, number_of(stream)});
}
cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return wait_on_host({Request::synchronize_event, {event_number(event)}});
}
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return poll_for({Request::synchronize_stream, {}, number_of(stream)});
}
cudaError_t cudaEventQuery(cudaEvent_t event) { return poll_for({Request::synchronize_event, {event_number(event)}}); }

}  // extern "C"
