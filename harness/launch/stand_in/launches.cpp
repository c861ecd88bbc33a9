// Launches, and what a launcher sets or asks about its kernels.

#include "link.hpp"

using namespace warpsmith::stand_in;

namespace {

// Where a shape's words are.
constexpr size_t cluster_word = 8;
constexpr size_t flags_word = 11;

struct Arguments {
  const void* kernel;
  Payload bytes;
};

Arguments pack(const void* kernel, void** arguments) {
  const Payload sizes = ask({Request::describe_kernel, {word(kernel)}}).payload;
  Arguments packed{kernel, {}};
  for (size_t at = 0; at < sizes.size(); at += sizeof(uint32_t)) {
    uint32_t size = 0;
    memcpy(&size, &sizes[at], sizeof size);
    const char* value = static_cast<const char*>(*arguments++);
    packed.bytes.insert(packed.bytes.end(), value, value + size);
    uint64_t pointer = 0;
    if (size == sizeof pointer) memcpy(&pointer, value, size);
    if (is_pinned(pointer)) refuse("a kernel's access to pinned host memory");
  }
  return packed;
}

void add_attribute(const cudaLaunchAttribute& attribute, Words& shape) {
  const cudaLaunchAttributeValue& value = attribute.val;
  // By number, since older toolkits lack the name.
  constexpr int carveout = 14;
  switch (static_cast<int>(attribute.id)) {
    case cudaLaunchAttributeClusterDimension:
      shape[cluster_word] = value.clusterDim.x;
      shape[cluster_word + 1] = value.clusterDim.y;
      shape[cluster_word + 2] = value.clusterDim.z;
      break;
    case cudaLaunchAttributeCooperative:
      if (value.cooperative != 0) shape[flags_word] |= warpsmith::protocol::cooperative;
      break;
    case cudaLaunchAttributeProgrammaticStreamSerialization:
      if (value.programmaticStreamSerializationAllowed != 0) shape[flags_word] |= warpsmith::protocol::starts_early;
      break;
    // Hints, which change no result.
    case cudaLaunchAttributeIgnore:
    case cudaLaunchAttributeAccessPolicyWindow:
    case cudaLaunchAttributeClusterSchedulingPolicyPreference:
    case cudaLaunchAttributePriority:
    case cudaLaunchAttributeMemSyncDomain:
    case cudaLaunchAttributeMemSyncDomainMap:
    case carveout:
      break;
    default:
      refuse("launch attribute", attribute.id);
  }
}

Words shape_of(const void* kernel, const cudaLaunchConfig_t& at) {
  const dim3 grid = at.gridDim;
  const dim3 block = at.blockDim;
  Words shape{word(kernel), grid.x, grid.y, grid.z, block.x, block.y, block.z, at.dynamicSmemBytes};
  for (unsigned i = 0; i < at.numAttrs; ++i) add_attribute(at.attrs[i], shape);
  return shape;
}

cudaError_t launch(const Arguments& arguments, const cudaLaunchConfig_t& at, int line = 0) {
  return enqueue({Request::launch, shape_of(arguments.kernel, at), number_of(at.stream), static_cast<uint32_t>(line)},
                 arguments.bytes.data(), arguments.bytes.size());
}

Arguments& stubs_arguments() {
  static Arguments arguments;
  return arguments;
}

std::vector<cudaLaunchConfig_t>& pushed() {
  static std::vector<cudaLaunchConfig_t> configurations;
  return configurations;
}

int resident_blocks(const void* kernel, int threads, size_t shared) {
  return static_cast<int>(ask({Request::resident_blocks, {word(kernel), word(threads), shared}}).words[0]);
}

}  // namespace

extern "C" {

// The fast way: a kernel's stub captures its arguments, and what stood between <<< and >>> follows.
void warpsmith_capture(void** arguments) { stubs_arguments() = pack(__builtin_return_address(0), arguments); }
void warpsmith_launch(int line, dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  launch(stubs_arguments(), {grid, block, shared, stream}, line);
}

// The faithful way: what nvcc's objects call.
void** __cudaRegisterFatBinary(void* /*image*/) {
  static void* handle;
  return &handle;
}
void __cudaRegisterFatBinaryEnd(void** /*module*/) {}
void __cudaUnregisterFatBinary(void** /*module*/) {}
char __cudaInitModule(void** /*module*/) { return 1; }
void __cudaRegisterFunction(void** /*module*/, const char* stub, char* /*function*/, const char* symbol) {
  tell({Request::announce, {word(stub), 1}}, symbol, strlen(symbol));
}
void __cudaRegisterVar(void** /*module*/, char* variable, char* /*address*/, const char* symbol) {
  tell({Request::announce, {word(variable), 1}}, symbol, strlen(symbol));
}
unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  pushed().push_back({grid, block, shared, stream});
  return 0;
}
cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, size_t* shared, cudaStream_t* stream) {
  const cudaLaunchConfig_t top = pushed().back();
  pushed().pop_back();
  *grid = top.gridDim;
  *block = top.blockDim;
  *shared = top.dynamicSmemBytes;
  return give(stream, top.stream);
}
cudaError_t __cudaGetKernel(const void** kernel, const void* stub) { return give(kernel, stub); }
cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                               cudaStream_t stream) {
  return launch(pack(kernel, arguments), {grid, block, shared, stream});
}

// Launches by hand.
cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                             cudaStream_t stream) {
  return __cudaLaunchKernel(kernel, grid, block, arguments, shared, stream);
}
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* at, const void* kernel, void** arguments) {
  return launch(pack(kernel, arguments), *at);
}
cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments, size_t shared,
                                        cudaStream_t stream) {
  cudaLaunchAttribute together{};
  together.id = cudaLaunchAttributeCooperative;
  together.val.cooperative = 1;
  return launch(pack(kernel, arguments), {grid, block, shared, stream, &together, 1});
}

// Kernels. Every handle for one is its stub.
cudaError_t cudaGetFuncBySymbol(cudaFunction_t* function, const void* stub) {
  return give(function, const_cast<void*>(stub));
}
#if CUDART_VERSION >= 12010
cudaError_t cudaGetKernel(cudaKernel_t* kernel, const void* stub) { return give(kernel, const_cast<void*>(stub)); }
#endif
cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      return tell({Request::allow_shared, {word(kernel), word(value)}});
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      return tell({Request::allow_clusters, {word(kernel), word(value)}});
    case cudaFuncAttributePreferredSharedMemoryCarveout:
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      return cudaSuccess;
    default:
      return refuse("cudaFuncSetAttribute of attribute", attribute);
  }
}
cudaError_t cudaFuncSetCacheConfig(const void* /*kernel*/, cudaFuncCache /*preference*/) { return cudaSuccess; }
cudaError_t cudaFuncSetSharedMemConfig(const void* /*kernel*/, cudaSharedMemConfig /*banks*/) { return cudaSuccess; }
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  const Words words = ask({Request::describe_kernel, {word(kernel)}}).words;
  *attributes = {};
  give(&attributes->numRegs, words[0]);
  give(&attributes->sharedSizeBytes, words[1]);
  give(&attributes->localSizeBytes, words[2]);
  give(&attributes->maxThreadsPerBlock, words[3]);
  give(&attributes->maxDynamicSharedSizeBytes, words[4]);
  give(&attributes->requiredClusterWidth, words[5]);
  give(&attributes->requiredClusterHeight, words[6]);
  give(&attributes->requiredClusterDepth, words[7]);
  attributes->ptxVersion = attributes->binaryVersion = device_facts().compute_capability;
  return cudaSuccess;
}

// Occupancy.
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads, size_t shared) {
  return give(blocks, resident_blocks(kernel, threads, shared));
}
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel, int threads,
                                                                   size_t shared, unsigned /*flags*/) {
  return give(blocks, resident_blocks(kernel, threads, shared));
}
cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t* bytes, const void* kernel, int blocks, int threads) {
  size_t fitting = 0;
  for (size_t step = size_t{1} << 18; step > 0; step /= 2) {
    if (resident_blocks(kernel, threads, fitting + step) >= blocks) fitting += step;
  }
  return give(bytes, fitting);
}
cudaError_t cudaOccupancyMaxActiveClusters(int* clusters, const void* kernel, const cudaLaunchConfig_t* at) {
  return give(clusters, ask({Request::resident_clusters, shape_of(kernel, *at)}).words[0]);
}
cudaError_t cudaOccupancyMaxPotentialClusterSize(int* blocks, const void* kernel, const cudaLaunchConfig_t* at) {
  const int threads = static_cast<int>(at->blockDim.x * at->blockDim.y * at->blockDim.z);
  if (resident_blocks(kernel, threads, at->dynamicSmemBytes) == 0) return give(blocks, 0);
  return give(blocks, ask({Request::describe_kernel, {word(kernel)}}).words[8]);
}

}  // extern "C"
