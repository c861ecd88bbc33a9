#pragma once

#include <string>
#include <vector>

namespace warpsmith {

struct NvrtcHeader {
  std::string name;
  std::string text;
};

struct NvrtcInput {
  std::string source;
  std::string file_name = "kernel.cu";
  std::vector<std::string> options;  ///< With -arch. The toolkit's include folders are added.
  std::vector<NvrtcHeader> headers;
  std::vector<std::string> name_expressions;  ///< Kernels to instantiate, and variables to name.
};

struct NvrtcOutput {
  bool succeeded = false;
  std::string log;
  std::string ptx;
  std::string cubin;                       ///< Empty for a compute_XX target.
  std::vector<std::string> lowered_names;  ///< One for each name expression.
};

/// In this process, and so only for our own sources. Throws EnvironmentError if the toolkit has no NVRTC.
[[nodiscard]] NvrtcOutput run_nvrtc(const NvrtcInput& input);

}  // namespace warpsmith
