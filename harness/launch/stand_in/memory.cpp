// Allocations, fills and copies.

#include "link.hpp"

namespace warpsmith::stand_in {
namespace {

struct HostRange {
  uint64_t address;
  size_t bytes;
};

std::vector<HostRange>& pinned_ranges() {
  static std::vector<HostRange> ranges;
  return ranges;
}

struct PendingDownload {
  void* to;
  Payload data;
};

std::vector<PendingDownload>& pending_downloads() {
  static std::vector<PendingDownload> waiting;
  return waiting;
}

struct PendingUpload {
  const void* from;
  Payload start;  ///< Of the data.
  uint32_t line;
};

std::vector<PendingUpload>& pending_uploads() {
  static std::vector<PendingUpload> waiting;
  return waiting;
}

void upload(void* to, const void* from, size_t bytes, uint32_t stream) {
  constexpr size_t most_pending = 256;
  constexpr size_t most_kept_bytes = 1 << 16;
  const uint32_t line = take_line();
  tell({Request::upload, {word(to)}, stream, line}, from, bytes);
  bool is_known = false;
  for (const PendingUpload& pending : pending_uploads()) is_known = is_known || pending.from == from;
  if (is_known || !is_pinned(word(from)) || pending_uploads().size() == most_pending) return;
  const char* data = static_cast<const char*>(from);
  pending_uploads().push_back({from, Payload(data, data + (bytes < most_kept_bytes ? bytes : most_kept_bytes)), line});
}

bool on_device(const void* pointer) { return ask({Request::is_device_address, {word(pointer)}}).words[0] != 0; }

char* variable_address(const void* symbol) {
  return reinterpret_cast<char*>(ask({Request::find_variable, {word(symbol)}}).words[0]);
}

cudaError_t allocate(void** pointer, size_t bytes, bool in_order, uint32_t stream) {
  return give(pointer, reinterpret_cast<void*>(ask({Request::allocate, {bytes, word(in_order)}, stream}).words[0]));
}

/// A copy to ordinary memory returns only when it is done, whatever the call's name.
void download(void* to, const void* from, size_t bytes, uint32_t stream) {
  const bool waits = !is_pinned(word(to));
  // If the host does not wait now it will before it reads the data, which may land where an upload began.
  check_staging(true);
  pending_downloads().push_back({to, ask({Request::download, {word(from), bytes, word(waits)}, stream}).payload});
  if (waits) finish_downloads();
}

struct Route {
  bool to_device;
  bool from_device;
};

Route route_of(const void* to, const void* from, cudaMemcpyKind kind) {
  if (kind == cudaMemcpyDefault) return {on_device(to), on_device(from)};
  const bool both = kind == cudaMemcpyDeviceToDevice;
  return {both || kind == cudaMemcpyHostToDevice, both || kind == cudaMemcpyDeviceToHost};
}

void copy_with_host(void* to, const void* from, size_t bytes, Route route, uint32_t stream) {
  refuse_in_capture(stream, "a copy to or from the host in a graph");
  if (route.to_device != route.from_device) {
    if (copy_with_host_tensor(to, from, bytes, route.to_device, stream)) return;
    if (on_device(route.to_device ? from : to)) {
      fail(
          "the launcher copies a tensor as if it were host memory; if it takes host pointers, give each of those "
          "tensors `host = true` in the task");
    }
  }
  if (route.from_device) return download(to, from, bytes, stream);
  // Its source may be the target of a copy before it in the stream.
  finish_downloads();
  if (route.to_device) {
    upload(to, from, bytes, stream);
  } else {
    memmove(to, from, bytes);
  }
}

}  // namespace

bool is_pinned(uint64_t address) {
  bool found = false;
  for (const HostRange& range : pinned_ranges()) found = found || address - range.address < range.bytes;
  return found;
}

void check_staging(bool host_waits) {
  for (const PendingUpload& pending : pending_uploads()) {
    if (memcmp(pending.from, pending.start.data(), pending.start.size()) == 0) continue;
    tell({Request::restage, {}, 0, pending.line});
    pending_uploads().clear();
    return;
  }
  if (host_waits) pending_uploads().clear();
}

void finish_downloads() {
  for (const PendingDownload& pending : pending_downloads())
    memcpy(pending.to, pending.data.data(), pending.data.size());
  pending_downloads().clear();
}

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

extern "C" {

// Device memory.
cudaError_t cudaMalloc(void** pointer, size_t bytes) { return allocate(pointer, bytes, false, 0); }
cudaError_t cudaMallocPitch(void** pointer, size_t* pitch, size_t width, size_t height) {
  *pitch = (width + pitch_alignment - 1) / pitch_alignment * pitch_alignment;
  return cudaMalloc(pointer, *pitch * height);
}
cudaError_t cudaMallocAsync(void** pointer, size_t bytes, cudaStream_t stream) {
  refuse_in_capture(number_of(stream), "cudaMallocAsync in a graph");
  return allocate(pointer, bytes, true, number_of(stream));
}
cudaError_t cudaFreeAsync(void* pointer, cudaStream_t stream) {
  refuse_in_capture(number_of(stream), "cudaFreeAsync in a graph");
  return pointer == nullptr ? cudaSuccess : tell({Request::release, {word(pointer), 1}, number_of(stream)});
}
cudaError_t cudaFree(void* pointer) {
  return pointer == nullptr ? cudaSuccess : wait_on_host({Request::release, {word(pointer), 0}});
}
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t* pool, int /*device*/) {
  return give(pool, reinterpret_cast<cudaMemPool_t>(warpsmith::protocol::first_handle));
}
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t /*pool*/, cudaMemPoolAttr /*which*/, void* /*value*/) {
  return cudaSuccess;
}
cudaError_t cudaMallocFromPoolAsync(void** pointer, size_t bytes, cudaMemPool_t /*pool*/, cudaStream_t stream) {
  return cudaMallocAsync(pointer, bytes, stream);
}
cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* pointer) {
  *attributes = {};
  const bool is_device = on_device(pointer);
  const cudaMemoryType host = is_pinned(word(pointer)) ? cudaMemoryTypeHost : cudaMemoryTypeUnregistered;
  attributes->type = is_device ? cudaMemoryTypeDevice : host;
  return give(is_device ? &attributes->devicePointer : &attributes->hostPointer, const_cast<void*>(pointer));
}

// Pinned host memory.
cudaError_t cudaHostRegister(void* pointer, size_t bytes, unsigned /*flags*/) {
  pinned_ranges().push_back({word(pointer), bytes});
  return cudaSuccess;
}
cudaError_t cudaHostUnregister(void* pointer) {
  for (HostRange& range : pinned_ranges()) {
    if (range.address != word(pointer)) continue;
    range = pinned_ranges().back();
    pinned_ranges().pop_back();
    return cudaDeviceSynchronize();
  }
  return fail("cudaFreeHost or cudaHostUnregister was given memory that is not pinned");
}
cudaError_t cudaMallocHost(void** pointer, size_t bytes) {
  *pointer = malloc(bytes);
  return *pointer == nullptr ? refuse("so much pinned host memory") : cudaHostRegister(*pointer, bytes, 0);
}
cudaError_t cudaHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) { return cudaMallocHost(pointer, bytes); }
cudaError_t cudaFreeHost(void* pointer) {
  if (pointer != nullptr) cudaHostUnregister(pointer);
  free(pointer);
  return cudaSuccess;
}

// Fills. The host waits for none.
cudaError_t cudaMemset2DAsync(void* to, size_t pitch, int value, size_t width, size_t height, cudaStream_t stream) {
  return enqueue({Request::fill, {word(to), width, height, pitch, word(value)}, number_of(stream)});
}
cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
  return cudaMemset2DAsync(to, pitch, value, width, height, nullptr);
}
cudaError_t cudaMemsetAsync(void* to, int value, size_t bytes, cudaStream_t stream) {
  return cudaMemset2DAsync(to, bytes, value, bytes, 1, stream);
}
cudaError_t cudaMemset(void* to, int value, size_t bytes) { return cudaMemsetAsync(to, value, bytes, nullptr); }

// Copies. The host waits for a synchronous one, unless it stays on the device.
cudaError_t cudaMemcpy2DAsync(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  if (width == 0 || height == 0) return cudaSuccess;
  const Route route = route_of(to, from, kind);
  if (route.to_device && route.from_device) {
    return enqueue({Request::copy, {word(to), width, height, to_pitch, word(from), from_pitch}, number_of(stream)});
  }
  if (width > to_pitch || width > from_pitch) return fail("a copy's rows are wider than their pitch");
  const bool is_dense = width == to_pitch && width == from_pitch;
  for (size_t row = 0; row < (is_dense ? 1 : height); ++row) {
    copy_with_host(static_cast<char*>(to) + row * to_pitch, static_cast<const char*>(from) + row * from_pitch,
                   is_dense ? width * height : width, route, number_of(stream));
  }
  return cudaSuccess;
}
cudaError_t cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height,
                         cudaMemcpyKind kind) {
  cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, width, height, kind, nullptr);
  const Route route = route_of(to, from, kind);
  return route.to_device != route.from_device ? cudaStreamSynchronize(nullptr) : cudaSuccess;
}
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpy2DAsync(to, bytes, from, bytes, bytes, 1, kind, stream);
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
  return cudaMemcpy2D(to, bytes, from, bytes, bytes, 1, kind);
}

// Device variables.
cudaError_t cudaMemcpyToSymbolAsync(const void* symbol, const void* from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return cudaMemcpyAsync(variable_address(symbol) + offset, from, bytes, kind, stream);
}
cudaError_t cudaMemcpyToSymbol(const void* symbol, const void* from, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpy(variable_address(symbol) + offset, from, bytes, kind);
}
cudaError_t cudaMemcpyFromSymbolAsync(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                                      cudaStream_t stream) {
  return cudaMemcpyAsync(to, variable_address(symbol) + offset, bytes, kind, stream);
}
cudaError_t cudaMemcpyFromSymbol(void* to, const void* symbol, size_t bytes, size_t offset, cudaMemcpyKind kind) {
  return cudaMemcpy(to, variable_address(symbol) + offset, bytes, kind);
}
cudaError_t cudaGetSymbolAddress(void** pointer, const void* symbol) { return give(pointer, variable_address(symbol)); }
cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return give(bytes, ask({Request::find_variable, {word(symbol)}}).words[1]);
}

}  // extern "C"
