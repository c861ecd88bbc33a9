#include "harness/compile/nvrtc.hpp"

#include <fmt/core.h>
#include <nvrtc.h>

#include <memory>

#include "harness/base/error.hpp"
#include "harness/base/shared_library.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

SharedLibrary load_nvrtc() {
  const Path file = toolkit().library("libnvrtc.so");
  if (file.empty()) throw EnvironmentError("the CUDA toolkit has no libnvrtc; install its NVRTC package");
  // NVRTC asks for this by bare name, which fails in a toolkit that is not on the loader's path.
  if (const Path builtins = toolkit().library("libnvrtc-builtins.so"); !builtins.empty()) {
    const SharedLibrary preloaded(builtins);
  }
  return SharedLibrary(file);
}

const SharedLibrary& library() {
  static const SharedLibrary loaded = load_nvrtc();
  return loaded;
}

#define NVRTC(function) library().get<decltype(function)>(#function)

template <class GetSize, class Get>
std::string fetch(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  if (get_size(program, &size) != NVRTC_SUCCESS || size == 0) return {};
  std::string content(size, '\0');
  get(program, content.data());
  return content;
}

std::string without_terminator(std::string text) {
  if (text.ends_with('\0')) text.pop_back();
  return text;
}

}  // namespace

NvrtcOutput run_nvrtc(const NvrtcInput& input) {
  std::vector<const char*> header_names;
  std::vector<const char*> header_texts;
  for (const NvrtcHeader& header : input.headers) {
    header_names.push_back(header.name.c_str());
    header_texts.push_back(header.text.c_str());
  }
  nvrtcProgram program = nullptr;
  if (const nvrtcResult result =
          NVRTC(nvrtcCreateProgram)(&program, input.source.c_str(), input.file_name.c_str(),
                                    static_cast<int>(header_names.size()), header_texts.data(), header_names.data())) {
    throw EnvironmentError(fmt::format("NVRTC cannot start: {}", NVRTC(nvrtcGetErrorString)(result)));
  }
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, NVRTC(nvrtcDestroyProgram));
  for (const std::string& name : input.name_expressions) NVRTC(nvrtcAddNameExpression)(program, name.c_str());

  std::vector<std::string> options = input.options;
  for (const Path& folder : toolkit().include_folders) options.push_back("-I" + folder.string());
  // Its cache starts the GPU driver, and a hit loses ptxas's report.
  if (toolkit().version >= 12090) options.emplace_back("--no-cache");
  std::vector<const char*> option_texts;
  option_texts.reserve(options.size());
  for (const std::string& option : options) option_texts.push_back(option.c_str());

  NvrtcOutput output;
  const nvrtcResult result =
      NVRTC(nvrtcCompileProgram)(program, static_cast<int>(option_texts.size()), option_texts.data());
  output.succeeded = result == NVRTC_SUCCESS;
  output.log = without_terminator(fetch(program, NVRTC(nvrtcGetProgramLogSize), NVRTC(nvrtcGetProgramLog)));
  if (!output.succeeded) {
    output.log += NVRTC(nvrtcGetErrorString)(result);
    return output;
  }
  output.ptx = without_terminator(fetch(program, NVRTC(nvrtcGetPTXSize), NVRTC(nvrtcGetPTX)));
  output.cubin = fetch(program, NVRTC(nvrtcGetCUBINSize), NVRTC(nvrtcGetCUBIN));
  for (const std::string& name : input.name_expressions) {
    const char* lowered = nullptr;
    NVRTC(nvrtcGetLoweredName)(program, name.c_str(), &lowered);
    output.succeeded = output.succeeded && lowered != nullptr;
    output.lowered_names.emplace_back(lowered != nullptr ? lowered : "");
  }
  return output;
}

}  // namespace warpsmith
