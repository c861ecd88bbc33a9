#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/compile/host_tools.hpp"
#include "harness/compile/program.hpp"

namespace warpsmith {

/// What every compiler is told that the file is called. The emulator finds the user's lines by it.
inline constexpr std::string_view compiled_file_name = "kernel.cu";

struct BuildInput {
  std::string source;  ///< With LF line ends and no byte order mark.
  std::string call;
  std::string glue;
  std::string architecture;
  std::vector<std::string> flags;
  std::vector<Path> include_folders;
};

/// What the compilers gave, before it is interpreted or cached.
struct Build {
  std::string compiler;
  std::string launcher;  ///< The executable's bytes.
  std::string ptx;
  std::string cubin;
  std::string ptxas_log;
  std::vector<HostHandle> handles;
};

/// NVRTC for the kernels and the host compiler for the launcher. Empty if either objects, rightly or not.
[[nodiscard]] std::optional<Build> build_fast(const BuildInput& input, const HostTools& tools);

/// nvcc for the whole file. Throws a Rejection, whose message and line point into the file.
[[nodiscard]] Build build_faithfully(const BuildInput& input, const HostTools& tools);

}  // namespace warpsmith
