// Stands in for the CUDA runtime inside a launcher, and sends each call to the harness. It is compiled on the user's
// machine against that toolkit's headers, so it includes nothing of ours but the protocol. A function that is missing
// here fails to link, which the harness reports as `unsupported`.
//
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr,readability-non-const-parameter,misc-use-internal-linkage):
// NVIDIA's names.

#include <cuda_runtime_api.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "protocol.hpp"

using warpsmith::protocol::DeviceFacts;
using warpsmith::protocol::Message;
using warpsmith::protocol::Request;
using warpsmith::protocol::Words;

namespace {

using Payload = std::vector<char>;

template <class Transfer, class Byte>
void transfer_all(Transfer transfer, Byte* data, size_t bytes) {
  while (bytes > 0) {
    const ssize_t done = transfer(warpsmith::protocol::channel, data, bytes);
    if (done <= 0) _exit(125);
    data += done;
    bytes -= done;
  }
}

struct Reply {
  Words words;
  Payload payload;
};

Reply ask(Request request, const Words& words = {}, const void* payload = nullptr, size_t bytes = 0) {
  Message message{request, words, bytes};
  transfer_all(write, reinterpret_cast<const char*>(&message), sizeof message);
  transfer_all(write, static_cast<const char*>(payload), bytes);
  transfer_all(read, reinterpret_cast<char*>(&message), sizeof message);
  Reply reply{message.words, Payload(message.payload_bytes)};
  transfer_all(read, reply.payload.data(), reply.payload.size());
  return reply;
}

cudaError_t tell(Request request, const Words& words = {}, const void* payload = nullptr, size_t bytes = 0) {
  ask(request, words, payload, bytes);
  return cudaSuccess;
}

cudaError_t refuse(const char* what) { return tell(Request::unsupported, {}, what, strlen(what)); }

uint64_t word(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }
uint64_t word(int value) { return static_cast<uint64_t>(value); }

template <class T, class Value>
cudaError_t give(T* to, Value value) {
  if (to != nullptr) *to = static_cast<T>(value);
  return cudaSuccess;
}

template <class Handle>
cudaError_t give_new(Handle* to, uint64_t mark = 0) {
  static uint64_t count = 0;
  return give(to, reinterpret_cast<Handle>(warpsmith::protocol::first_handle + 2 * count++ + mark));
}

struct Configuration {
  dim3 grid;
  dim3 block;
  size_t shared;
  cudaStream_t stream;
};

struct Arguments {
  const void* kernel;
  Payload bytes;
};

Arguments pack(const void* kernel, void** arguments) {
  const Payload sizes = ask(Request::describe_kernel, {word(kernel)}).payload;
  Arguments packed{kernel, {}};
  for (size_t at = 0; at < sizes.size(); at += sizeof(uint32_t)) {
    uint32_t size = 0;
    memcpy(&size, &sizes[at], sizeof size);
    const char* value = static_cast<const char*>(*arguments++);
    packed.bytes.insert(packed.bytes.end(), value, value + size);
  }
  return packed;
}

cudaError_t launch(const Arguments& arguments, const Configuration& at, int line = 0) {
  return tell(Request::launch,
              {word(arguments.kernel), at.grid.x, at.grid.y, at.grid.z, at.block.x, at.block.y, at.block.z, at.shared,
               word(at.stream), word(line)},
              arguments.bytes.data(), arguments.bytes.size());
}

/// Functions, since a launcher's static initialisers may run before this file's.
Arguments& captured() {
  static Arguments arguments;
  return arguments;
}

std::vector<Configuration>& pushed() {
  static std::vector<Configuration> configurations;
  return configurations;
}

DeviceFacts device_facts() {
  DeviceFacts facts{};
  memcpy(&facts, ask(Request::describe_device).payload.data(), sizeof facts);
  return facts;
}

bool on_device(const void* pointer) { return ask(Request::is_device_address, {word(pointer)}).words[0] != 0; }

char* variable_address(const void* symbol) {
  return reinterpret_cast<char*>(ask(Request::find_variable, {word(symbol)}).words[0]);
}

cudaError_t waiting(cudaError_t /*result*/) { return tell(Request::synchronize); }

}  // namespace

extern "C" {

// The task's call, which the harness appends to the user's file.
void warpsmith_call(const uint64_t* arguments);

// The fast way: a kernel's stub captures its arguments, and what stood between <<< and >>> follows.
void warpsmith_capture(void** arguments) { captured() = pack(__builtin_return_address(0), arguments); }
void warpsmith_launch(int line, dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  launch(captured(), {grid, block, shared, stream}, line);
}

// A sandbox allows no signals.
void __wrap_abort() { _exit(134); }

// The faithful way: what nvcc's objects call.
void** __cudaRegisterFatBinary(void* /*image*/) {
  static void* handle;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
void __cudaUnregisterFatBinary(void** /*module*/) {}
char __cudaInitModule(void** /*module*/) { return 1; }
void __cudaRegisterFunction(void** /*module*/, const char* stub, char* /*function*/, const char* symbol) {
  tell(Request::announce, {word(stub), 1}, symbol, strlen(symbol));
}
void __cudaRegisterVar(void** /*module*/, char* variable, char* /*address*/, const char* symbol) {
  tell(Request::announce, {word(variable), 1}, symbol, strlen(symbol));
}
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed().push_back({grid, block, shared, stream});
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  const Configuration top = pushed().back();
  pushed().pop_back();
  *grid = top.grid;
  *block = top.block;
  *shared = top.shared;
  return give(stream, top.stream);
}
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) { return give(kernel, stub); }
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  return launch(pack(kernel, arguments), {grid, block, shared, stream});
}

// Launches and kernels.
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return __cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* at, const void* kernel, void** arguments) {
  if (at->numAttrs > 0) return refuse("launch attributes, such as clusters");
  return cudaLaunchKernel(kernel, at->gridDim, at->blockDim, arguments, at->dynamicSmemBytes, at->stream);
}
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute == cudaFuncAttributePreferredSharedMemoryCarveout) return cudaSuccess;
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return refuse("a kernel's cluster attributes");
  return tell(Request::allow_shared, {word(kernel), word(value)});
}
cudaError_t cudaFuncSetCacheConfig(const void* /*kernel*/, cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  const Words words = ask(Request::describe_kernel, {word(kernel)}).words;
  *attributes = {};
  give(&attributes->numRegs, words[0]);
  give(&attributes->sharedSizeBytes, words[1]);
  give(&attributes->localSizeBytes, words[2]);
  give(&attributes->maxThreadsPerBlock, words[3]);
  give(&attributes->maxDynamicSharedSizeBytes, words[4]);
  attributes->ptxVersion = attributes->binaryVersion = device_facts().compute_capability;
  return cudaSuccess;
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, size_t shared) {
  return give(blocks, ask(Request::resident_blocks, {word(kernel), word(threads), shared}).words[0]);
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared, unsigned /*flags*/) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared);
}

// Memory.
cudaError_t cudaMalloc(void** pointer, size_t bytes) {
  return give(pointer, reinterpret_cast<void*>(ask(Request::allocate, {bytes}).words[0]));
}
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t /*stream*/) {
  return cudaMalloc(pointer, bytes);
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t /*stream*/) { return tell(Request::release, {word(pointer)}); }
cudaError_t cudaFree(void* pointer) { return waiting(cudaFreeAsync(pointer, nullptr)); }
cudaError_t cudaMallocHost(void** pointer, size_t bytes) { return give(pointer, malloc(bytes)); }
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned flags) {
  return (flags & cudaHostAllocMapped) != 0 ? refuse("mapped host memory") : cudaMallocHost(pointer, bytes);
}
cudaError_t cudaFreeHost(void* pointer) {
  free(pointer);
  return cudaSuccess;
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return tell(Request::fill, {word(to), bytes, word(stream), word(value)});
}
cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemsetAsync(to, value, bytes, nullptr); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  const bool both = kind == cudaMemcpyDeviceToDevice;
  const bool ask_where = kind == cudaMemcpyDefault;
  const bool to_device = ask_where ? on_device(to) : both || kind == cudaMemcpyHostToDevice;
  const bool from_device = ask_where ? on_device(from) : both || kind == cudaMemcpyDeviceToHost;
  if (to_device && from_device) return tell(Request::copy, {word(to), bytes, word(stream), word(from)});
  if (to_device) return tell(Request::upload, {word(to), 0, word(stream)}, from, bytes);
  if (bytes > 0) memmove(to, from_device ? ask(Request::download, {word(from), bytes}).payload.data() : from, bytes);
  return cudaSuccess;
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpyAsync(to, from, bytes, kind, nullptr);
}
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyAsync(variable_address(symbol) + offset, from, bytes, kind, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpyToSymbolAsync(symbol, from, bytes, offset, kind, nullptr);
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return cudaMemcpyAsync(to, variable_address(symbol) + offset, bytes, kind, stream);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpyFromSymbolAsync(to, symbol, bytes, offset, kind, nullptr);
}
cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) { return give(pointer, variable_address(symbol)); }
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return give(bytes, ask(Request::find_variable, {word(symbol)}).words[1]);
}

// Streams and events.
cudaError_t cudaStreamCreate(cudaStream_t* stream) { return give_new(stream); }
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return give_new(stream, (flags & cudaStreamNonBlocking) != 0 ? warpsmith::protocol::non_blocking : 0);
}
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int /*priority*/) {
  return cudaStreamCreateWithFlags(stream, flags);
}
cudaError_t cudaStreamDestroy(cudaStream_t /*stream*/) { return cudaSuccess; }
cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) { return tell(Request::synchronize); }
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned /*flags*/) {
  return tell(Request::wait_for_event, {word(event), 0, word(stream)});
}
cudaError_t cudaEventCreate(cudaEvent_t* event) { return give_new(event); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned /*flags*/) { return give_new(event); }
cudaError_t cudaEventDestroy(cudaEvent_t /*event*/) { return cudaSuccess; }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return tell(Request::record_event, {word(event), 0, word(stream)});
}
cudaError_t cudaEventSynchronize(cudaEvent_t /*event*/) { return tell(Request::synchronize); }
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t /*start*/, cudaEvent_t /*end*/) {
  return give(milliseconds, 0);
}
cudaError_t cudaDeviceSynchronize() { return tell(Request::synchronize); }

// Errors. A launcher never sees one, since the first ends the evaluation.
cudaError_t cudaGetLastError() { return cudaSuccess; }
cudaError_t cudaPeekAtLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "CUDA error"; }
const char* cudaGetErrorName(cudaError_t error) { return error == cudaSuccess ? "cudaSuccess" : "cudaError"; }

// The device.
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaSetDevice(int device) { return device == 0 ? cudaSuccess : refuse("a second GPU"); }
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  const DeviceFacts facts = device_facts();
  cudaDeviceProp& out = *properties = {};
  memcpy(out.name, facts.name.data(), facts.name.size());
  out.major = facts.compute_capability / 10;
  out.minor = facts.compute_capability % 10;
  out.multiProcessorCount = facts.sms;
  out.totalGlobalMem = facts.memory_bytes;
  out.totalConstMem = 65536;
  out.l2CacheSize = facts.l2_bytes;
  out.sharedMemPerBlock = 49152;
  out.sharedMemPerBlockOptin = facts.shared_per_block;
  out.sharedMemPerMultiprocessor = facts.shared_per_sm;
  out.reservedSharedMemPerBlock = facts.shared_reserved;
  out.regsPerBlock = out.regsPerMultiprocessor = facts.registers_per_sm;
  out.warpSize = 32;
  out.maxThreadsPerBlock = out.maxThreadsDim[0] = out.maxThreadsDim[1] = 1024;
  out.maxThreadsDim[2] = 64;
  out.maxGridSize[0] = 2147483647;
  out.maxGridSize[1] = out.maxGridSize[2] = 65535;
  out.maxThreadsPerMultiProcessor = 32 * facts.max_warps_per_sm;
  out.maxBlocksPerMultiProcessor = facts.max_blocks_per_sm;
  out.unifiedAddressing = out.concurrentKernels = 1;
  return cudaSuccess;
}
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  cudaDeviceProp all;
  cudaGetDeviceProperties(&all, device);
  // clang-format off
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return give(value, all.major);
    case cudaDevAttrComputeCapabilityMinor: return give(value, all.minor);
    case cudaDevAttrMultiProcessorCount: return give(value, all.multiProcessorCount);
    case cudaDevAttrClockRate: return give(value, device_facts().clock_khz);
    case cudaDevAttrTotalConstantMemory: return give(value, all.totalConstMem);
    case cudaDevAttrL2CacheSize: return give(value, all.l2CacheSize);
    case cudaDevAttrMaxSharedMemoryPerBlock: return give(value, all.sharedMemPerBlock);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin: return give(value, all.sharedMemPerBlockOptin);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return give(value, all.sharedMemPerMultiprocessor);
    case cudaDevAttrReservedSharedMemoryPerBlock: return give(value, all.reservedSharedMemPerBlock);
    case cudaDevAttrMaxRegistersPerBlock: return give(value, all.regsPerBlock);
    case cudaDevAttrMaxRegistersPerMultiprocessor: return give(value, all.regsPerMultiprocessor);
    case cudaDevAttrWarpSize: return give(value, all.warpSize);
    case cudaDevAttrMaxThreadsPerBlock: return give(value, all.maxThreadsPerBlock);
    case cudaDevAttrMaxBlockDimX: return give(value, all.maxThreadsDim[0]);
    case cudaDevAttrMaxBlockDimY: return give(value, all.maxThreadsDim[1]);
    case cudaDevAttrMaxBlockDimZ: return give(value, all.maxThreadsDim[2]);
    case cudaDevAttrMaxGridDimX: return give(value, all.maxGridSize[0]);
    case cudaDevAttrMaxGridDimY: return give(value, all.maxGridSize[1]);
    case cudaDevAttrMaxGridDimZ: return give(value, all.maxGridSize[2]);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return give(value, all.maxThreadsPerMultiProcessor);
    case cudaDevAttrMaxBlocksPerMultiprocessor: return give(value, all.maxBlocksPerMultiProcessor);
    case cudaDevAttrUnifiedAddressing: return give(value, all.unifiedAddressing);
    default: break;
  }
  // clang-format on
  std::array<char, 64> what{};
  snprintf(what.data(), what.size(), "cudaDeviceGetAttribute of attribute %d", static_cast<int>(attribute));
  return refuse(what.data());
}

// The linker sends the start-up code here, so that the user's own `main` can stay in the file.
int __wrap_main() {
  for (;;) {
    const Payload arguments = ask(Request::next_call).payload;
    warpsmith_call(reinterpret_cast<const uint64_t*>(arguments.data()));
  }
}

}  // extern "C"

// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name,performance-no-int-to-ptr,readability-non-const-parameter,misc-use-internal-linkage)
