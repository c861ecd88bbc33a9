#pragma once

// This folder stands in for the CUDA runtime inside a launcher, and sends each call to the harness. It is compiled on
// the user's machine against that toolkit's headers, as one unit, so it includes nothing else of ours. A function that
// is missing here fails to link, which the harness reports as `unsupported`.
//
// State is held in functions, since a launcher's static initialisers may run before ours.

#include <cuda_runtime_api.h>

#include <cstdlib>
#include <cstring>
#include <vector>

#include "protocol.hpp"

namespace warpsmith::stand_in {

using protocol::Message;
using protocol::Request;
using protocol::Words;
using Payload = std::vector<char>;

constexpr size_t pitch_alignment = 512;

struct Reply {
  Words words;
  Payload payload;
};

Reply ask(Message message, const void* payload = nullptr, size_t bytes = 0);
cudaError_t tell(const Message& message, const void* payload = nullptr, size_t bytes = 0);

/// Ends the evaluation with a `launch_error`.
cudaError_t fail(const char* why);

/// Ends it as `unsupported`.
cudaError_t refuse(const char* what);
cudaError_t refuse(const char* what, int number);

protocol::DeviceFacts device_facts();

/// The line of the CUDA call in progress, once; else 0.
uint32_t take_line();

inline uint64_t word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
inline uint64_t word(int value) { return static_cast<uint64_t>(value); }

template <class T, class Value>
cudaError_t give(T* to, Value value) {
  if (to != nullptr) *to = static_cast<T>(value);
  return cudaSuccess;
}

// streams.cpp

/// The number of a new stream or event.
uint32_t new_handle();

/// Fails unless the stream exists.
uint32_t number_of(cudaStream_t stream);

/// Tells the harness that the host waits.
cudaError_t wait_on_host(const Message& wait);

// graphs.cpp

/// Puts work in its stream, or in the graph that captures that stream.
cudaError_t enqueue(Message work, const void* payload = nullptr, size_t bytes = 0);

/// For work that no graph here can hold.
void refuse_in_capture(uint32_t stream, const char* what);

// host_tensors.cpp

/// False, and does nothing, unless the host's side of the copy is such a tensor.
bool copy_with_host_tensor(void* to, const void* from, size_t bytes, bool to_device, uint32_t stream);

/// At the end of a call.
void return_host_tensors();

// memory.cpp

bool is_pinned(uint64_t address);

/// Asynchronous copies to pinned memory arrive only now, so that a launcher that does not wait reads stale bytes.
void finish_downloads();

/// An asynchronous copy from pinned memory reads it at any time before the host next waits. This tells the harness if
/// the launcher has changed it by now, in this call or a later one.
void check_staging(bool host_waits);

}  // namespace warpsmith::stand_in
