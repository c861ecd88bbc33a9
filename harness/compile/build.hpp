#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "harness/compile/call_glue.hpp"
#include "harness/compile/host_tools.hpp"
#include "harness/compile/include_scope.hpp"
#include "harness/compile/legacy.hpp"
#include "harness/compile/program.hpp"

namespace warpsmith {

/// What every compiler is told that the file is called. The emulator finds the user's lines by it.
inline constexpr std::string_view compiled_file_name = "kernel.cu";

/// What they are told instead for a header of the user's that has that name.
inline constexpr std::string_view namesake_name = "included_kernel.cu";

/// What is the same for every file that stands in for one of a task's own.
struct BuildSettings {
  std::string call;  ///< All of the task's C++.
  std::string glue;
  std::string architecture;
  std::vector<std::string> flags;  ///< Without -I.
  IncludeScope scope;
  std::string own_source;
  std::string own_whole;                   ///< With its headers inlined, if they can be.
  std::set<std::string> own_declarations;  ///< As Outline::text_of gives them, and with those of its headers.
  std::string own_header_words;            ///< Each word of its headers, once.
  LegacyNames legacy;
  bool has_strided_tensors = false;
  CompilerLimits limits;
};

[[nodiscard]] std::shared_ptr<const BuildSettings> build_settings(const Task& task, Precision precision,
                                                                  const std::string& architecture,
                                                                  const CompilerLimits& limits);

/// What the compilers gave, before it is interpreted or cached.
struct Build {
  std::string compiler;
  std::string launcher;  ///< The executable's bytes.
  std::string ptx;
  std::string cubin;
  std::string ptxas_log;
  std::string left_out_for;  ///< If only what the call reaches was built, the first error in the whole file.
  std::vector<HostHandle> handles;
};

// Sources have LF line ends and no byte order mark.

/// What a compiler is given: `source`, between the stand-ins that it needs and the task's call.
[[nodiscard]] std::string with_surroundings(std::string_view source, const BuildSettings& settings);

/// NVRTC for the kernels and the host compiler for the launcher. Empty if either objects, rightly or not.
/// Throws a Rejection if one meets a limit.
[[nodiscard]] std::optional<Build> build_fast(const std::string& source, const BuildSettings& settings,
                                              const HostTools& tools);

/// nvcc for the whole file. Throws a Rejection, whose message and line point into the file.
[[nodiscard]] Build build_faithfully(const std::string& source, const BuildSettings& settings, const HostTools& tools,
                                     bool is_own);

}  // namespace warpsmith
