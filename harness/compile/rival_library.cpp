#include "harness/compile/rival_library.hpp"

#include <fmt/core.h>

#include "harness/base/finding.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/shared_library.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/call_glue.hpp"
#include "harness/compile/host_tools.hpp"
#include "harness/compile/nvcc.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_message_bytes = 1500;

/// Returns what went wrong, or null.
constexpr std::string_view entry_source = R"(
#include <exception>
#include <string>
extern "C" cudaStream_t warpsmith_stream() { return nullptr; }
extern "C" const char* warpsmith_call_rival(const unsigned long* words) {
  static std::string message;
  try {
    warpsmith_call(words);
  } catch (const std::exception& error) {
    cudaGetLastError();
    return (message = error.what()).c_str();
  }
  const cudaError_t error = cudaGetLastError();
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
)";

void run_step(const Path& folder, std::vector<std::string> command, const Rival& rival) {
  const ProcessResult result = run_compiler({folder, std::move(command), toolkit().library_folders});
  if (result.status == 0) return;
  const std::string log = replace_all(result.errors + result.output, "rival.cu", rival.source.path.string());
  throw Rejection(Verdict::compile_error, "it does not build: " + std::string(trim(log).substr(0, max_message_bytes)));
}

/// By their full paths, since some toolkits have them only under versioned names.
std::vector<std::string> library_arguments(const Rival& rival) {
  std::vector<std::string> names = rival.libraries;
  names.emplace_back("cudart");
  std::vector<std::string> arguments;
  for (const std::string& name : names) {
    const Path file = toolkit().library("lib" + name + ".so");
    if (file.empty()) throw Rejection(Verdict::compile_error, fmt::format("the CUDA toolkit has no lib{}", name));
    arguments.insert(arguments.end(), {file, "-Xlinker", "-rpath", "-Xlinker", file.parent_path()});
  }
  return arguments;
}

Path build_rival(const Task& task, const Rival& rival, const std::string& architecture) {
  const HostTools tools;
  const std::string source =
      plain_text(rival.source.text) + call_glue(task, Precision::declared) + std::string(entry_source);
  const std::vector<std::string> libraries = library_arguments(rival);
  const std::string key = content_hash({tools.identity(), source, architecture, join(libraries, " ")});
  return built_once(key + ".so", [&](const Path& in_cache) {
    // nvcc cannot run in every folder that the cache may lie in.
    const TemporaryFolder folder;
    const Path& scratch = folder.path();
    write_file(scratch / "rival.cu", source);
    std::vector<std::string> compile = nvcc_command(architecture);
    compile.insert(compile.end(), {"-O2", "-lineinfo", "--no-compress", "-Xcompiler=-fPIC", "-c", "rival.cu"});
    run_step(scratch, std::move(compile), rival);
    std::vector<std::string> link{host_compiler(), "-shared", "-Wl,--no-undefined,--enable-new-dtags,-Bsymbolic", "-o",
                                  "rival.so",      "rival.o"};
    link.insert(link.end(), libraries.begin(), libraries.end());
    run_step(scratch, std::move(link), rival);
    write_file(in_cache / "rival.so", read_file(scratch / "rival.so"));
    return in_cache / "rival.so";
  });
}

}  // namespace

RivalLibrary::RivalLibrary(const Task& task, const Rival& rival, const std::string& architecture)
    : entry_(SharedLibrary(build_rival(task, rival, architecture)).get<Entry>("warpsmith_call_rival")) {}

void RivalLibrary::call(std::span<const std::uint64_t> words) const {
  if (const char* problem = entry_(words.data())) throw Rejection(Verdict::launch_error, problem);
}

}  // namespace warpsmith
