#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/includes.hpp"
#include "harness/compile/nvrtc.hpp"
#include "harness/compile/split.hpp"
#include "harness/compile/symbols.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

std::string numbered(const std::string& source) {
  return fmt::format("#line 1 \"{}\"\n{}", compiled_file_name, source);
}

/// The flags that every compiler takes.
std::vector<std::string> preprocessor_flags(const BuildInput& input) {
  std::vector<std::string> flags;
  for (const std::string& flag : input.flags) {
    if (!flag.starts_with("--")) flags.push_back(flag);
  }
  for (const Path& folder : input.include_folders) flags.push_back("-I" + folder.string());
  return flags;
}

bool found_in(const std::vector<Path>& folders, const std::string& name) {
  return std::ranges::any_of(folders, [&](const Path& folder) { return std::filesystem::exists(folder / name); });
}

/// What stands in for a header that NVRTC cannot read. Nothing if it can.
std::optional<std::string> stand_in_header(const std::string& name, const BuildInput& input) {
  if (name == "cstdint" || name == "stdint.h") return "#define warpsmith_wants_stdint\n#include <warpsmith.cuh>\n";
  if (name == "cfloat" || name == "float.h") return "#define warpsmith_wants_float\n#include <warpsmith.cuh>\n";
  constexpr std::array host_only{"cuda.h",      "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h",
                                 "cublas_v2.h", "cublasLt.h"};
  const bool readable = found_in(toolkit().include_folders, name) || found_in(input.include_folders, name);
  return readable && std::ranges::count(host_only, name) == 0 ? std::nullopt : std::optional("");
}

NvrtcInput device_input(const BuildInput& input, const std::vector<SourceFile>& headers) {
  NvrtcInput device{.file_name = std::string(compiled_file_name), .options = preprocessor_flags(input)};
  device.options.insert(device.options.end(),
                        {"-arch=" + input.architecture, "-default-device", "-lineinfo", "--ptxas-options=-v", "-w"});
  for (const std::string& flag : input.flags) {
    if (flag.starts_with("--") && !contains(flag, "relaxed") && !contains(flag, "lambda"))
      device.options.push_back(flag);
  }
  device.headers.push_back({"warpsmith.cuh", read_file(shipped_folder() / "preludes/device.cuh")});
  const auto stand_in_for_includes = [&](std::string_view source) {
    for (const Include& include : includes_of(source)) {
      if (include.name.empty() || std::ranges::count(device.headers, include.name, &NvrtcHeader::name) > 0) continue;
      const bool is_local = std::ranges::any_of(
          headers, [&](const SourceFile& header) { return header.path.filename() == Path(include.name).filename(); });
      if (const auto text = stand_in_header(include.name, input); text && !is_local) {
        device.headers.push_back({include.name, *text});
      }
    }
  };
  stand_in_for_includes(input.source);
  for (const SourceFile& header : headers) stand_in_for_includes(header.text);
  return device;
}

}  // namespace

std::optional<Build> build_fast(const BuildInput& input, const HostTools& tools) {
  const std::vector<SourceFile> headers = local_headers(input.source, input.include_folders);
  for (const SourceFile& header : headers) {
    for (const char* word : {"__global__", "__constant__", "__CUDACC", "__NVCC__"}) {
      if (contains(header.text, word)) return std::nullopt;
    }
  }
  const Outline outline(input.source);
  const std::optional<HostView> host = host_view(input.source, outline, input.call);
  if (!host) return std::nullopt;

  const TemporaryFolder folder;
  std::vector<std::string> host_flags = preprocessor_flags(input);
  if (std::ranges::count(input.flags, "--std=c++20") > 0) host_flags.emplace_back("-std=gnu++20");
  if (tools.build_launcher(folder.path(), numbered(host->source) + input.glue, host_flags).status != 0)
    return std::nullopt;
  Build build{.compiler = "nvrtc", .launcher = read_file(folder.path() / "launcher")};

  // The host compiler has worked out which templates are instantiated, and its symbols say so.
  NvrtcInput device = device_input(input, headers);
  for (auto& [handle, is_function] :
       executable_symbols(build.launcher, {host->device_names.begin(), host->device_names.end()})) {
    const std::string name = source_name(handle.symbol);
    if (!host->device_names.contains(std::string(base_name(name))) || name.starts_with("std::")) continue;
    device.name_expressions.push_back(is_function ? name : "&" + name);
    build.handles.push_back(std::move(handle));
  }
  device.source =
      "#include <warpsmith.cuh>\n" + numbered(device_view(input.source, outline, join(device.name_expressions, " ")));
  NvrtcOutput output = run_nvrtc(device);
  if (!output.succeeded) return std::nullopt;
  for (std::size_t i = 0; i < build.handles.size(); ++i) build.handles[i].symbol = output.lowered_names[i];
  build.ptx = std::move(output.ptx);
  build.cubin = std::move(output.cubin);
  build.ptxas_log = std::move(output.log);
  return build;
}

}  // namespace warpsmith
