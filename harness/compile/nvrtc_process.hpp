#pragma once

#include <optional>

#include "harness/compile/nvrtc.hpp"
#include "harness/compile/run_compiler.hpp"

namespace warpsmith {

/// NVRTC in a confined process of its own, for sources that all start with the same includes.
///
/// CUDA's C++ libraries take seconds to parse, so those includes can be precompiled. NVRTC reads such a header only at
/// the addresses at which it wrote it. Giving its process fixed addresses lets the header live in the cache, where it
/// serves every worker and every later command. A process kept alive would serve one worker, and hold what earlier
/// candidates left in its memory.
class NvrtcProcess {
 public:
  /// `start.source` is only includes. They are precompiled if `is_slow`, and the machine and the toolkit allow it.
  NvrtcProcess(NvrtcInput start, bool is_slow, const CompilerLimits& limits);

  /// Empty if NVRTC objects or crashes. Throws as `run_compiler` does.
  [[nodiscard]] std::optional<NvrtcOutput> compile(const std::string& source, const std::vector<NvrtcHeader>& headers,
                                                   const std::vector<std::string>& name_expressions) const;

 private:
  NvrtcInput start_;
  CompilerLimits limits_;
  Path precompiled_;  ///< May be empty.
};

/// The file of warpsmith-nvrtc, which is that process. Throws EnvironmentError.
[[nodiscard]] Path nvrtc_program();

/// The other side: compiles the request in the working folder. Returns the exit status.
[[nodiscard]] int serve_nvrtc_request();

}  // namespace warpsmith
