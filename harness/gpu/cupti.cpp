#include "harness/gpu/cupti.hpp"

#include <fmt/core.h>

#include <cstdlib>
#include <sstream>

#include "harness/base/error.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith::gpu {
namespace {

bool is_file(const Path& path) {
  std::error_code unreadable;
  return std::filesystem::is_regular_file(path, unreadable);
}

Path find_library() {
  const std::string name = fmt::format("libcupti.so.{}", toolkit().version / 1000);
  const char* variable = std::getenv("LD_LIBRARY_PATH");
  std::istringstream folders(variable == nullptr ? "" : variable);
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (!folder.empty() && is_file(Path(folder) / name)) return Path(folder) / name;
  }
  Path file = toolkit().library("libcupti.so");
  if (file.empty()) throw CuptiFailure("the CUDA toolkit has no libcupti; install its CUPTI package");
  return file;
}

SharedLibrary load(const Path& file) {
  try {
    // CUPTI asks for these by bare name, which fails in a toolkit that is not on the loader's path.
    for (const char* name : {"libnvperf_host.so", "libnvperf_target.so"}) {
      if (const Path companion = file.parent_path() / name; is_file(companion)) {
        const SharedLibrary preloaded(companion);
      }
    }
    return SharedLibrary(file);
  } catch (const EnvironmentError& error) {
    throw CuptiFailure(fmt::format("CUPTI cannot be loaded ({}); reinstall the toolkit's CUPTI package", error.what()));
  }
}

const char* reason_for(CUptiResult result) {
  // CUDA 12.6's headers have no names for these.
  constexpr int mig_not_supported = 43;
  constexpr int sli_not_supported = 44;
  constexpr int wsl_not_supported = 45;
  switch (static_cast<int>(result)) {
    case CUPTI_ERROR_INSUFFICIENT_PRIVILEGES:
      return "the driver reserves profiling for administrators (ERR_NVGPUCTRPERM); run as root, give the container "
             "`--cap-add SYS_ADMIN`, or load the nvidia module with NVreg_RestrictProfilingToAdminUsers=0";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_INSUFFICIENT_PRIVILEGES:
      return "profiling is off for this virtual GPU; ask the host's administrator to enable it";
    case CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED:
      return "another tool holds CUPTI; run without ncu, nsys, cuda-gdb or compute-sanitizer";
    case CUPTI_ERROR_HARDWARE_BUSY:
      return "another program holds the card's counters; end it, or run `dcgmi profile --pause`";
    case CUPTI_ERROR_NOT_INITIALIZED:
      return "CUPTI cannot start; install a driver at least as new as the toolkit";
    case CUPTI_ERROR_API_NOT_IMPLEMENTED:
      return "this CUPTI is too old; install CUDA 12.6 Update 2 or later";
    case CUPTI_ERROR_VIRTUALIZED_DEVICE_NOT_SUPPORTED:
    case CUPTI_ERROR_CONFIDENTIAL_COMPUTING_NOT_SUPPORTED:
    case CUPTI_ERROR_CMP_DEVICE_NOT_SUPPORTED:
    case mig_not_supported:
    case sli_not_supported:
    case wsl_not_supported:
    case CUPTI_ERROR_NOT_SUPPORTED:
      return "CUPTI does not support this card as it is set up (vGPU, MIG, SLI, WSL or confidential computing)";
    default:
      return "CUPTI failed; check that the toolkit knows this card, and that the driver is as new as the toolkit";
  }
}

}  // namespace

Cupti::Cupti() : Cupti(find_library()) {}
Cupti::Cupti(const Path& file) : library_(load(file)) {}

void Cupti::require(CUptiResult result, const char* function) {
  if (result == CUPTI_SUCCESS) return;
  throw CuptiFailure(fmt::format("{} (error {} from {})", reason_for(result), static_cast<int>(result), function));
}

}  // namespace warpsmith::gpu
