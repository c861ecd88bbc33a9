#pragma once

#include <cupti_result.h>

#include <stdexcept>
#include <string>

#include "harness/base/files.hpp"
#include "harness/base/shared_library.hpp"

namespace warpsmith::gpu {

/// CUPTI is missing, taken or forbidden, or gave data that cannot be trusted. The message says which, and the remedy.
class CuptiFailure : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// NVIDIA's profiling library. Everything here throws CuptiFailure, and after one the caller must stop: later calls
/// can crash.
class Cupti {
 public:
  /// The toolkit's version of it: from LD_LIBRARY_PATH as the loader would, else from the toolkit.
  Cupti();
  explicit Cupti(const Path& file);

  /// Returns the function's result. Use it through WARPSMITH_CUPTI_TRY.
  template <class Function, class... Arguments>
  CUptiResult attempt(const char* name, Arguments... arguments) const {
    auto* function = library_.find<Function>(name);
    return function == nullptr ? CUPTI_ERROR_API_NOT_IMPLEMENTED : function(arguments...);
  }

  static void require(CUptiResult result, const char* function);

 private:
  SharedLibrary library_;
};

}  // namespace warpsmith::gpu

#define WARPSMITH_CUPTI_TRY(cupti, function, ...) (cupti).attempt<decltype(function)>(#function, __VA_ARGS__)
#define WARPSMITH_CUPTI(cupti, function, ...) \
  ::warpsmith::gpu::Cupti::require(WARPSMITH_CUPTI_TRY(cupti, function, __VA_ARGS__), #function)

/// The parameters of a profiler call: its size, the fields given, and zeros.
#define WARPSMITH_PARAMETERS(Type, ...) \
  Type { .structSize = Type##_STRUCT_SIZE __VA_OPT__(, ) __VA_ARGS__ }
