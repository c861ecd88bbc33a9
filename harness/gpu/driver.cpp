#include "harness/gpu/driver.hpp"

#include <fmt/core.h>

#include <array>

#include "harness/base/shared_library.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/gpu/gpu.hpp"

namespace warpsmith::gpu {
namespace {

using FindFunction = std::remove_pointer_t<PFN_cuGetProcAddress_v12000>;

SharedLibrary open_library() {
  try {
    return SharedLibrary("libcuda.so.1");
  } catch (const EnvironmentError&) {
    throw NoDriver(
        "no NVIDIA driver was found (libcuda.so.1); on a machine with a card, install the driver, or start the "
        "container with `--gpus all`");
  }
}

std::string update_advice() {
  const int major = toolkit().version / 1000;
  const std::string release = major == 12 ? "525 or later" : major == 13 ? "580 or later" : "of that CUDA version";
  return fmt::format("for the CUDA {} toolkit install a driver of release {}, or set CUDA_HOME to an older toolkit",
                     major, release);
}

/// Code from any toolkit runs on a driver of the same major version, as long as it is loaded as a cubin.
void require_version(const SharedLibrary& library) {
  int version = 0;
  const CUresult result = library.get<CUresult(int*)>("cuDriverGetVersion")(&version);
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    throw NoDriver(
        "libcuda.so.1 is the toolkit's stub, not a driver; take the `stubs` folder out of LD_LIBRARY_PATH, or "
        "install the NVIDIA driver");
  }
  if (result == CUDA_SUCCESS && version / 1000 < toolkit().version / 1000) {
    throw EnvironmentError(fmt::format("the NVIDIA driver is too old: it runs CUDA {}.{} at most; {}", version / 1000,
                                       version % 1000 / 10, update_advice()));
  }
}

void* resolve(FindFunction* find, const char* name, int version) {
  void* address = nullptr;
  CUdriverProcAddressQueryResult status{};
  // An unknown name gives success and a null pointer.
  if (find(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &status) != CUDA_SUCCESS || address == nullptr) {
    throw EnvironmentError(fmt::format("the NVIDIA driver is too old: it lacks {}; {}", name, update_advice()));
  }
  return address;
}

std::string remedy_for(CUresult result) {
  constexpr int call_requires_newer_driver = 36;  // CUDA 12.6's header has no name for it.
  switch (static_cast<int>(result)) {
    case CUDA_ERROR_NO_DEVICE:
      return "it sees no card; check `nvidia-smi` and CUDA_VISIBLE_DEVICES";
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "the card has too little free memory; end other programs on it (`nvidia-smi` lists them), lower --jobs, "
             "or use smaller workloads";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_CONTEXT_ALREADY_IN_USE:
    case CUDA_ERROR_MPS_MAX_CLIENTS_REACHED:
      return "the card is busy and admits no further process; wait for the program that holds it (`nvidia-smi` names "
             "it), use --jobs 1, or pick another with --device gpu:N";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "its library and its kernel module are of different releases; reboot after a driver update, and take "
             "any `compat` folder out of LD_LIBRARY_PATH";
    case CUDA_ERROR_SYSTEM_NOT_READY:
      return "the system is not ready; on a machine with NVSwitch, start nvidia-fabricmanager";
    case call_requires_newer_driver:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_INVALID_IMAGE:
      return "it may be too old for the code that the toolkit makes; " + update_advice();
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return "the code was built for another architecture than the card's";
    default:
      return "this is no fault of the kernel; check the card with `nvidia-smi` and `dmesg`";
  }
}

}  // namespace

Driver::Driver() {
  const SharedLibrary library = open_library();
  require_version(library);
  auto* find = library.get<FindFunction>("cuGetProcAddress_v2");
#define WARPSMITH_RESOLVE(function, version) \
  function = reinterpret_cast<PFN_##function##_v##version>(resolve(find, #function, version));
  WARPSMITH_DRIVER_FUNCTIONS(WARPSMITH_RESOLVE)
#undef WARPSMITH_RESOLVE
  require(cuInit(0), "starting");
}

std::string Driver::error_name(CUresult result) const {
  const char* name = nullptr;
  if (cuGetErrorName(result, &name) == CUDA_SUCCESS && name != nullptr) return name;
  return fmt::format("error {}", static_cast<int>(result));
}

void Driver::require(CUresult result, std::string_view doing) const {
  if (result == CUDA_SUCCESS) return;
  const std::string message =
      fmt::format("the GPU driver failed while {} ({}): {}", doing, error_name(result), remedy_for(result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfGpuMemory(message);
  throw EnvironmentError(message);
}

std::vector<std::string> Driver::card_names() const {
  constexpr std::string_view doing = "listing the cards";
  int count = 0;
  require(cuDeviceGetCount(&count), doing);
  if (count == 0) require(CUDA_ERROR_NO_DEVICE, doing);
  std::vector<std::string> names;
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    std::array<char, 256> name{};
    require(cuDeviceGet(&device, index), doing);
    require(cuDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, device), doing);
    names.emplace_back(name.data());
  }
  return names;
}

}  // namespace warpsmith::gpu
