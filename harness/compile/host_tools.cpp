#include "harness/compile/host_tools.hpp"

#include <fmt/core.h>

#include <future>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// Raised when a change to this folder's code builds the same file differently.
constexpr const char* build_revision = "3";

std::set<Path> shipped_files(const char* folder) {
  return {fs::directory_iterator(shipped_folder() / folder), fs::directory_iterator()};
}

std::vector<std::string> compile_command(std::initializer_list<std::string> arguments) {
  // Unoptimised, so that a kernel's stub keeps an address of its own.
  std::vector<std::string> command{host_compiler(),       "-std=gnu++17",   "-O0", "-w", "-pipe", "-fno-pie",
                                   "-ffunction-sections", "-fdata-sections"};
  for (const Path& folder : toolkit().include_folders) command.push_back("-I" + folder.string());
  command.insert(command.end(), arguments);
  return command;
}

/// Compiles a file of ours.
Path compile_own(const Path& scratch, const std::string& source, const char* language) {
  write_file(scratch / "own", source);
  const ProcessResult result = run_compiler({scratch, compile_command({"-x", language, "-c", "own", "-o", "built"})});
  if (result.status != 0) {
    throw EnvironmentError(host_compiler().string() + " cannot build the stand-in for CUDA:\n" + result.errors);
  }
  return scratch / "built";
}

/// The linker drops each of these unless something that the launcher reaches calls it.
std::string clock_wrappers() {
  std::string source;
  for (const char* name : clock_functions) {
    source += fmt::format(R"(extern "C" long __real_{0}(long, long);
                             extern "C" long __wrap_{0}(long a, long b) {{ return __real_{0}(a, b); }})",
                          name);
  }
  return source;
}

}  // namespace

HostTools::HostTools()
    : identity_(content_hash({WARPSMITH_VERSION, build_revision, file_identity(host_compiler()),
                              file_identity(toolkit().nvcc), std::to_string(toolkit().version)})) {
  for (const char* folder : {"stand_in", "preludes"}) {
    for (const Path& file : shipped_files(folder)) identity_ = content_hash({identity_, read_file(file)});
  }
}

Path HostTools::runtime() const {
  return built_once(identity_ + ".o", [](const Path& scratch) {
    // As one unit, since parsing CUDA's headers is most of the work.
    std::string source;
    for (const Path& file : shipped_files("stand_in")) {
      write_file(scratch / file.filename(), read_file(file));
      if (file.extension() == ".cpp") source += fmt::format("#include \"{}\"\n", file.filename().string());
    }
    return compile_own(scratch, source + clock_wrappers(), "c++");
  });
}

Path HostTools::precompiled_prelude() const {
  return built_once(identity_ + ".gch", [](const Path& scratch) {
    return compile_own(scratch, read_file(shipped_folder() / "preludes/host.cuh"), "c++-header");
  });
}

ProcessResult HostTools::link_launcher(const Path& folder, const std::string& object,
                                       const CompilerLimits& limits) const {
  // Static, since the sandbox lets it open no library. Unused code goes, and its calls into libraries with it.
  std::string options = "-Wl,--gc-sections,--wrap=main,--wrap=abort";
  for (const char* name : clock_functions) options += fmt::format(",--wrap={}", name);
  const Path stand_in = runtime();
  ProcessResult result = run_compiler(
      {folder, {host_compiler(), object, stand_in, "-static", options, "-o", "launcher"}, {stand_in}, limits});
  if (contains(result.errors, "cannot find -l")) {
    throw EnvironmentError("the static C and C++ libraries are missing; install libc6-dev and g++\n" + result.errors);
  }
  return result;
}

std::optional<std::string> HostTools::build_launcher(const std::string& source, const std::vector<std::string>& flags,
                                                     const CompilerLimits& limits) const {
  [[maybe_unused]] const std::future<Path> side_by_side = std::async(std::launch::async, [this] { return runtime(); });
  const TemporaryFolder scratch;
  const Path& folder = scratch.path();
  const Path precompiled = precompiled_prelude();
  // The compiler finds it by its name, and reads the prelude itself if a flag makes it unfit.
  fs::create_symlink(precompiled, folder / "host.cuh.gch");
  write_file(folder / "host.cuh", read_file(shipped_folder() / "preludes/host.cuh"));
  write_file(folder / "launcher.cpp", source);
  std::vector<std::string> command = compile_command({"-include", "host.cuh", "-c", "launcher.cpp"});
  command.insert(command.end(), flags.begin(), flags.end());
  if (write_torch_headers(folder, includes_of(source))) command.emplace_back("-I.");
  if (run_compiler({folder, std::move(command), {precompiled}, limits}).status != 0) return std::nullopt;
  if (link_launcher(folder, "launcher.o", limits).status != 0) return std::nullopt;
  return read_file(folder / "launcher");
}

}  // namespace warpsmith
