// The driver's entry points. As in the real library each is found through cuGetProcAddress, by name and version.

#include <cudaTypedefs.h>
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "harness/base/finding.hpp"
#include "harness/launch/footprint.hpp"
#include "tests/fake_driver/context.hpp"
#include "tests/fake_driver/cubin.hpp"
#include "tests/fake_driver/launches.hpp"
#include "tests/fake_driver/switches.hpp"

namespace warpsmith::fake {
namespace {

struct Process {
  std::mutex mutex;
  bool is_started = false;
  std::map<CUdevice, Context> contexts;
};

Process& process() {
  static auto* const only = new Process;
  return *only;
}

thread_local Context* current = nullptr;

bool is_alive(const Context* context) {
  return std::ranges::any_of(process().contexts, [&](const auto& entry) { return &entry.second == context; });
}

Context& context() {
  require(is_alive(current), CUDA_ERROR_INVALID_CONTEXT);
  require(current->sticky_error == CUDA_SUCCESS, current->sticky_error);
  return *current;
}

template <class Object>
auto position_of(std::list<Object>& objects, const void* handle) {
  const auto found = std::ranges::find_if(objects, [&](const Object& object) { return &object == handle; });
  require(found != objects.end(), CUDA_ERROR_INVALID_HANDLE);
  return found;
}

Stream& stream_of(CUstream handle) {
  return handle == CU_STREAM_LEGACY ? context().streams.front() : *position_of(context().streams, handle);
}

Event& event_of(CUevent handle) { return *position_of(context().events, handle); }
LoadedModule& module_of(CUmodule handle) { return *position_of(context().modules, handle); }

Function& function_of(CUfunction handle) {
  for (LoadedModule& module : context().modules) {
    for (auto& [symbol, function] : module.functions) {
      if (reinterpret_cast<CUfunction>(&function) == handle) return function;
    }
  }
  throw Failure{CUDA_ERROR_INVALID_HANDLE};
}

void require_card(CUdevice device) {
  require(process().is_started, CUDA_ERROR_NOT_INITIALIZED);
  require(device >= 0 && device < test_number("CARDS", 1), CUDA_ERROR_INVALID_DEVICE);
}

void give_text(const std::string& text, char* to, int room) {
  require(static_cast<int>(text.size()) < room);
  std::memcpy(to, text.c_str(), text.size() + 1);
}

// Cards and contexts.

void start(unsigned flags) {
  require(flags == 0);
  require(test_number("CARDS", 1) > 0, CUDA_ERROR_NO_DEVICE);
  process().is_started = true;
}

void get_version(int* version) {
  require(test_switch("DRIVER_VERSION") != "stub", CUDA_ERROR_STUB_LIBRARY);
  *version = test_number("DRIVER_VERSION", CUDA_VERSION);
}

void get_error_name(CUresult error, const char** name) {
#define NAMED(error) \
  { error, #error }
  static const std::map<CUresult, const char*> names{
      NAMED(CUDA_ERROR_INVALID_VALUE),   NAMED(CUDA_ERROR_OUT_OF_MEMORY),      NAMED(CUDA_ERROR_DEVICE_UNAVAILABLE),
      NAMED(CUDA_ERROR_NO_DEVICE),       NAMED(CUDA_ERROR_INVALID_CONTEXT),    NAMED(CUDA_ERROR_INVALID_HANDLE),
      NAMED(CUDA_ERROR_ILLEGAL_ADDRESS), NAMED(CUDA_ERROR_MISALIGNED_ADDRESS), NAMED(CUDA_ERROR_LAUNCH_FAILED),
      NAMED(CUDA_ERROR_NOT_SUPPORTED)};
#undef NAMED
  *name = names.contains(error) ? names.at(error) : nullptr;
  require(*name != nullptr);
}

void count_cards(int* count) {
  require_card(0);
  *count = test_number("CARDS", 1);
}

void get_card(CUdevice* device, int index) {
  require_card(index);
  *device = index;
}

void get_name(char* name, int room, CUdevice device) {
  require_card(device);
  give_text(fake_card().name + (device == test_number("ODD_CARD", -1) ? " Mini" : ""), name, room);
}

void get_uuid(CUuuid* uuid, CUdevice device) {
  require_card(device);
  give_text(fmt::format("fake {:05}:{:04}", device, fake_card().compute_capability), uuid->bytes, sizeof uuid->bytes);
}

void get_bus_id(char* id, int room, CUdevice device) {
  require_card(device);
  give_text(fmt::format("0000:{:02x}:00.0", device + 1), id, room);
}

void get_attribute(int* value, CUdevice_attribute which, CUdevice device) {
  require_card(device);
  const DeviceSpec card = fake_card();
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, card.compute_capability / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, card.compute_capability % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, card.sms},
      {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, static_cast<int>(card.clock_mhz * 1e3)},
      {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 1'000'000},
      {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, test_number("BUS_WIDTH", 256)},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, static_cast<int>(card.l2_mib * 0x1p20)},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR, card.shared_per_sm_kib << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card.shared_per_block_kib << 10},
      {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK, card.shared_reserved_kib << 10},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR, card.registers_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, card.max_warps_per_sm * 32},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR, card.max_blocks_per_sm},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
      {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0}};
  require(values.contains(which));
  *value = values.at(which);
}

void get_total_memory(std::size_t* bytes, CUdevice device) {
  require_card(device);
  *bytes = static_cast<std::size_t>(fake_card().memory_gib * 0x1p30);
}

void retain_context(CUcontext* handle, CUdevice device) {
  require_card(device);
  require(test_number("BUSY", 0) == 0, CUDA_ERROR_DEVICE_UNAVAILABLE);
  Context& primary = process().contexts[device];
  ++primary.retained;
  *handle = reinterpret_cast<CUcontext>(&primary);
}

void release_context(CUdevice device) {
  require(process().contexts.contains(device), CUDA_ERROR_INVALID_CONTEXT);
  if (--process().contexts[device].retained > 0) return;
  process().contexts[device].synchronize();
  process().contexts.erase(device);
}

void set_context(CUcontext handle) {
  require(handle == nullptr || is_alive(reinterpret_cast<Context*>(handle)), CUDA_ERROR_INVALID_CONTEXT);
  current = reinterpret_cast<Context*>(handle);
}

void synchronize() {
  context().synchronize();
  hooks().has_unsynchronised_work = false;
}

void reset_persisting_lines() { context(); }

void set_limit(CUlimit limit, std::size_t value) {
  require(limit == CU_LIMIT_PERSISTING_L2_CACHE_SIZE);
  context();
  hooks().persisting_bytes = value;
}

// Modules and kernels.

void load_module(CUmodule* handle, const void* image) {
  std::optional<DeviceCode> code = read_cubin(image);
  require(code.has_value(), CUDA_ERROR_INVALID_IMAGE);
  const int card = fake_card().compute_capability;
  require(target_of(*code) / 10 == card / 10 && target_of(*code) <= card, CUDA_ERROR_NO_BINARY_FOR_GPU);
  std::list<LoadedModule> loaded(1);
  LoadedModule& module = loaded.front();
  module.code = std::move(*code);
  if (is_emulated(module.code)) module.emulated = context().emulator->load(module.code);
  for (const KernelInfo& kernel : module.code.kernels) {
    module.functions[kernel.symbol] = {&module, &kernel, (48 << 10) - kernel.static_shared_bytes};
  }
  context().modules.splice(context().modules.end(), loaded);
  *handle = reinterpret_cast<CUmodule>(&module);
}

void unload_module(CUmodule handle) {
  context().synchronize();
  context().modules.erase(position_of(context().modules, handle));
}

void get_function(CUfunction* handle, CUmodule module, const char* name) {
  require(module_of(module).functions.contains(name), CUDA_ERROR_NOT_FOUND);
  *handle = reinterpret_cast<CUfunction>(&module_of(module).functions.at(name));
}

void get_variable(CUdeviceptr* address, std::size_t* bytes, CUmodule handle, const char* name) {
  LoadedModule& module = module_of(handle);
  const std::optional<Extent> extent = module.emulated ? module.emulated->variable(name) : std::nullopt;
  require(extent.has_value(), CUDA_ERROR_NOT_FOUND);
  module.variables[extent->address] = extent->bytes;
  *address = extent->address;
  *bytes = extent->bytes;
}

void get_function_attribute(int* value, CUfunction_attribute which, CUfunction function) {
  require(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  *value = function_of(function).dynamic_shared_limit;
}

void set_function_attribute(CUfunction handle, CUfunction_attribute which, int value) {
  Function& function = function_of(handle);
  if (which == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
    function.largest_cluster = value != 0 ? 16 : 8;
    return;
  }
  require(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && value >= 0 &&
          value <= (fake_card().shared_per_block_kib << 10) - function.kernel->static_shared_bytes);
  function.dynamic_shared_limit = value;
}

void launch_kernel(const CUlaunchConfig* config, CUfunction handle, void** arguments, void** extra) {
  Launch launch = configured_launch(function_of(handle), *config);
  require(extra == nullptr);
  for (const std::uint32_t size : launch.kernel->parameter_sizes) {
    require(arguments != nullptr);
    const auto* value = static_cast<const std::byte*>(arguments[launch.arguments.size()]);
    launch.arguments.emplace_back(value, value + size);
  }
  context().enqueue_kernel(stream_of(config->hStream), std::move(launch));
}

/// As on a real card, fewer than the SMs alone would hold.
void count_resident_clusters(int* clusters, CUfunction handle, const CUlaunchConfig* config) {
  const std::uint64_t by_sms = context().emulator->resident_clusters(configured_launch(function_of(handle), *config));
  *clusters = static_cast<int>(by_sms * 3 / 4);
}

// Memory.

void get_memory_info(std::size_t* free, std::size_t* total) {
  *free = context().free_bytes();
  get_total_memory(total, 0);
}

void allocate(CUdeviceptr* address, std::size_t bytes) {
  require(bytes > 0);
  require(bytes <= context().free_bytes(), CUDA_ERROR_OUT_OF_MEMORY);
  *address = context().emulator->allocate(bytes, "device memory", 1);
  context().allocations[*address] = bytes;
}

void release(CUdeviceptr address) {
  context().synchronize();
  require(context().allocations.contains(address));
  if (hooks().freed) {
    Bytes content(context().allocations[address]);
    context().emulator->read(address, content);
    hooks().freed(content);
  }
  context().allocations.erase(address);
  context().emulator->release(address);
}

void allocate_pinned(void** pointer, std::size_t bytes, unsigned /*flags*/) {
  require(bytes > 0);
  Bytes memory(bytes, std::byte{0xcd});
  *pointer = memory.data();
  context().pinned[reinterpret_cast<Address>(*pointer)] = std::move(memory);
}

void release_pinned(void* pointer) {
  context().synchronize();
  require(context().pinned.erase(reinterpret_cast<Address>(pointer)) == 1);
}

void map_pinned(CUdeviceptr* address, void* pointer, unsigned flags) {
  require(flags == 0 && context().is_pinned(pointer));
  *address = reinterpret_cast<CUdeviceptr>(pointer);
}

void transfer(CUstream stream, Work::Kind kind, Extent extent, const std::function<void(Device&)>& action) {
  require(context().is_device_memory(extent.address, extent.bytes));
  context().enqueue_transfer(stream_of(stream), kind, extent.bytes,
                             [action, device = context().emulator.get()] { action(*device); });
}

void upload(CUdeviceptr to, const void* from, std::size_t bytes, CUstream stream) {
  const std::span data(static_cast<const std::byte*>(from), bytes);
  hooks().largest_host_transfer = std::max(hooks().largest_host_transfer, bytes);
  transfer(stream, Work::Kind::copy, {to, bytes}, [=](Device& device) { device.write(to, data); });
  if (!context().is_pinned(from)) context().synchronize();
}

void download(void* to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  const std::span data(static_cast<std::byte*>(to), bytes);
  hooks().largest_host_transfer = std::max(hooks().largest_host_transfer, bytes);
  transfer(stream, Work::Kind::copy, {from, bytes}, [=](Device& device) { device.read(from, data); });
  if (!context().is_pinned(to)) context().synchronize();
}

void copy(CUdeviceptr to, CUdeviceptr from, std::size_t bytes, CUstream stream) {
  require(context().is_device_memory(from, bytes));
  transfer(stream, Work::Kind::copy, {to, bytes}, [=](Device& device) { device.copy({{to, bytes}, from}); });
}

void fill_bytes(CUdeviceptr to, unsigned char value, std::size_t bytes, CUstream stream) {
  transfer(stream, Work::Kind::fill, {to, bytes}, [=](Device& device) {
    device.fill({{to, bytes}, std::byte{value}});
  });
}

void fill_words(CUdeviceptr to, unsigned value, std::size_t count, CUstream stream) {
  require(to % sizeof value == 0);
  transfer(stream, Work::Kind::fill, {to, count * sizeof value}, [=](Device& device) {
    const std::vector<unsigned> words(count, value);
    device.write(to, std::as_bytes(std::span(words)));
  });
}

void transfer_rows(CUstream stream, Work::Kind kind, const Rows& rows) {
  for (const auto& [first_row, is_written, count, pitch] : footprints_of(rows)) {
    require(first_row.bytes <= pitch);
    require(context().is_device_memory(first_row.address, (count - 1) * pitch + first_row.bytes));
  }
  const Extent first = footprints_of(rows).back().first_row;
  transfer(stream, kind, {first.address, first.bytes * rows.count}, [=](Device& device) { device.repeat(rows); });
}

void copy_rows(const CUDA_MEMCPY2D* copy, CUstream stream) {
  require(copy->srcMemoryType == CU_MEMORYTYPE_DEVICE && copy->dstMemoryType == CU_MEMORYTYPE_DEVICE);
  const Copy first{{copy->dstDevice, copy->WidthInBytes}, copy->srcDevice};
  transfer_rows(stream, Work::Kind::copy, {first, copy->Height, copy->dstPitch, copy->srcPitch});
}

void fill_rows(CUdeviceptr to, std::size_t pitch, unsigned char value, std::size_t width, std::size_t height,
               CUstream stream) {
  transfer_rows(stream, Work::Kind::fill, {Fill{{to, width}, std::byte{value}}, height, pitch});
}

// Streams and events.

void make_stream(CUstream* handle, unsigned flags) {
  require(flags == CU_STREAM_NON_BLOCKING, CUDA_ERROR_NOT_SUPPORTED);  // None blocks on the default stream.
  *handle = reinterpret_cast<CUstream>(&context().streams.emplace_back());
}

void destroy_stream(CUstream handle) {
  if (!context().poll(stream_of(handle))) context().synchronize();
  context().streams.erase(position_of(context().streams, handle));
}

void query_stream(CUstream stream) { require(context().poll(stream_of(stream)), CUDA_ERROR_NOT_READY); }

void wait_for_event(CUstream stream, CUevent event, unsigned flags) {
  require(flags == 0);
  context().enqueue(stream_of(stream), [mark = event_of(event).last_record](Stream& on) {
    if (mark) on.clock_ns = std::max(on.clock_ns, mark->time_ns);
    return !mark || mark->is_reached;
  });
}

void wait_for_value(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  auto* word = reinterpret_cast<std::uint32_t*>(address);
  require(flags == CU_STREAM_WAIT_VALUE_GEQ && context().is_pinned(word));
  context().enqueue(stream_of(stream), [word, value, owner = &context()](Stream& on) {
    on.clock_ns = std::max(on.clock_ns, owner->host_clock_ns);
    return static_cast<std::int32_t>(std::atomic_ref(*word).load() - value) >= 0;
  });
}

void make_event(CUevent* handle, unsigned flags) {
  context().events.push_back({.has_timing = (flags & CU_EVENT_DISABLE_TIMING) == 0});
  *handle = reinterpret_cast<CUevent>(&context().events.back());
}

void destroy_event(CUevent handle) { context().events.erase(position_of(context().events, handle)); }

void record_event(CUevent event, CUstream stream) {
  const auto mark = event_of(event).last_record = std::make_shared<Event::Mark>();
  context().enqueue(stream_of(stream), [mark](Stream& on) {
    constexpr double record_ns = 1000;
    on.clock_ns += record_ns;
    *mark = {true, on.clock_ns};
    return true;
  });
}

double time_of(CUevent handle) {
  const Event& event = event_of(handle);
  require(event.has_timing && event.last_record, CUDA_ERROR_INVALID_HANDLE);
  require(event.last_record->is_reached, CUDA_ERROR_NOT_READY);
  return event.last_record->time_ns;
}

void get_elapsed_time(float* milliseconds, CUevent start, CUevent end) {
  *milliseconds = static_cast<float>((time_of(end) - time_of(start)) / 1e6);
}

// The table.

template <auto Body, class... Arguments>
CUresult entry_point(Arguments... arguments) {
  const std::scoped_lock lock(process().mutex);
  try {
    Body(arguments...);
    return CUDA_SUCCESS;
  } catch (const Failure& failure) {
    return failure.result;
  } catch (const Rejection& rejection) {
    fmt::print(stderr, "fake driver: {}\n", rejection.what());
    return CUDA_ERROR_NOT_SUPPORTED;
  }
}

struct Entry {
  const char* name;
  int version;
  void* address;
};

/// The conversion checks the body against the real header's signature for that version.
#define ENTRY(name, version, body) \
  Entry { #name, version, reinterpret_cast < void*>(static_cast <PFN_##name##_v##version>(&entry_point <body>)) }

const std::array entries{
    ENTRY(cuInit, 2000, start),
    ENTRY(cuDriverGetVersion, 2020, get_version),
    ENTRY(cuGetErrorName, 6000, get_error_name),
    ENTRY(cuDeviceGetCount, 2000, count_cards),
    ENTRY(cuDeviceGet, 2000, get_card),
    ENTRY(cuDeviceGetName, 2000, get_name),
    ENTRY(cuDeviceGetUuid, 11040, get_uuid),
    ENTRY(cuDeviceGetPCIBusId, 4010, get_bus_id),
    ENTRY(cuDeviceGetAttribute, 2000, get_attribute),
    ENTRY(cuDeviceTotalMem, 3020, get_total_memory),
    ENTRY(cuDevicePrimaryCtxRetain, 7000, retain_context),
    ENTRY(cuDevicePrimaryCtxRelease, 11000, release_context),
    ENTRY(cuCtxSetCurrent, 4000, set_context),
    ENTRY(cuCtxSynchronize, 2000, synchronize),
    ENTRY(cuCtxResetPersistingL2Cache, 11000, reset_persisting_lines),
    ENTRY(cuCtxSetLimit, 3010, set_limit),
    ENTRY(cuModuleLoadData, 2000, load_module),
    ENTRY(cuModuleUnload, 2000, unload_module),
    ENTRY(cuModuleGetFunction, 2000, get_function),
    ENTRY(cuModuleGetGlobal, 3020, get_variable),
    ENTRY(cuFuncGetAttribute, 2020, get_function_attribute),
    ENTRY(cuFuncSetAttribute, 9000, set_function_attribute),
    ENTRY(cuLaunchKernelEx, 11060, launch_kernel),
    ENTRY(cuOccupancyMaxActiveClusters, 11070, count_resident_clusters),
    ENTRY(cuTensorMapEncodeTiled, 12000, encode_tensor_map),
    ENTRY(cuMemGetInfo, 3020, get_memory_info),
    ENTRY(cuMemAlloc, 3020, allocate),
    ENTRY(cuMemFree, 3020, release),
    ENTRY(cuMemHostAlloc, 2020, allocate_pinned),
    ENTRY(cuMemFreeHost, 2000, release_pinned),
    ENTRY(cuMemHostGetDevicePointer, 3020, map_pinned),
    ENTRY(cuMemcpyHtoDAsync, 3020, upload),
    ENTRY(cuMemcpyDtoHAsync, 3020, download),
    ENTRY(cuMemcpyDtoDAsync, 3020, copy),
    ENTRY(cuMemcpy2DAsync, 3020, copy_rows),
    ENTRY(cuMemsetD2D8Async, 3020, fill_rows),
    ENTRY(cuMemsetD8Async, 3020, fill_bytes),
    ENTRY(cuMemsetD32Async, 3020, fill_words),
    ENTRY(cuStreamCreate, 2000, make_stream),
    ENTRY(cuStreamDestroy, 4000, destroy_stream),
    ENTRY(cuStreamQuery, 2000, query_stream),
    ENTRY(cuStreamWaitEvent, 3020, wait_for_event),
    ENTRY(cuStreamWaitValue32, 11070, wait_for_value),
    ENTRY(cuEventCreate, 2000, make_event),
    ENTRY(cuEventDestroy, 4000, destroy_event),
    ENTRY(cuEventRecord, 2000, record_event),
    ENTRY(cuEventElapsedTime, 2000, get_elapsed_time),
};

/// Any other version than the one implemented might mean another signature, so it is not found.
void find_function(const char* name, void** address, int version, cuuint64_t /*flags*/,
                   CUdriverProcAddressQueryResult* status) {
  int own_version = 0;
  get_version(&own_version);
  require(version <= own_version);
  const auto* found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return std::strcmp(entry.name, name) == 0 && entry.version == version; });
  *address = found == entries.end() ? nullptr : found->address;
  if (status != nullptr)
    *status = *address == nullptr ? CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND : CU_GET_PROC_ADDRESS_SUCCESS;
}

}  // namespace

CUcontext current_context() { return is_alive(current) ? reinterpret_cast<CUcontext>(current) : nullptr; }

}  // namespace warpsmith::fake

namespace fake = warpsmith::fake;

CUresult cuDriverGetVersion(int* version) { return fake::entry_point<fake::get_version>(version); }

CUresult cuGetProcAddress(const char* name, void** address, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult* status) {
  return fake::entry_point<fake::find_function>(name, address, version, flags, status);
}

fake::Hooks* warpsmith_fake_hooks() { return &fake::hooks(); }

void warpsmith_reset_fake_driver() {
  fake::process().contexts.clear();
  fake::process().is_started = false;
  fake::hooks() = {.resets = fake::hooks().resets + 1};
}
