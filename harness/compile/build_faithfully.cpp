#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <future>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/link_errors.hpp"
#include "harness/compile/nvcc.hpp"
#include "harness/compile/preprocess.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_message_lines = 40;

/// A file can put any words in a message, and must not be able to end the run by them.
bool blames_the_toolkit(std::string_view line) {
  return line.starts_with("nvcc fatal") || (line.starts_with("sh:") && line.ends_with("not found")) ||
         (contains(line, "crt/host_config.h:") && contains(line, "unsupported GNU version") && line.starts_with('/'));
}

/// glibc 2.41 declares functions such as cospi, which CUDA 12's headers declare differently.
bool is_clash_with_glibc(std::string_view line) {
  return line.starts_with("/usr/include/") && contains(line, "bits/mathcalls.h(") &&
         contains(line, "): error: exception specification is incompatible") && line.ends_with("crt/math_functions.h)");
}

[[noreturn]] void reject_with_log(const ProcessResult& result, const Path& folder, const BuildSettings& settings) {
  const std::string log = replace_all(result.errors + result.output, folder.string() + "/", "");
  if (std::ranges::any_of(split_lines(log), blames_the_toolkit)) {
    throw EnvironmentError("nvcc cannot compile for this device here:\n" + log.substr(0, 2000) +
                           fmt::format("\nhelp: set CUDA_HOME to a toolkit that knows the device. This one takes g++ "
                                       "{0} at most, so if yours is newer, install g++-{0} beside it",
                                       toolkit().newest_gcc));
  }
  if (toolkit().version < 13000 && std::ranges::any_of(split_lines(log), is_clash_with_glibc)) {
    throw EnvironmentError(
        "this toolkit's nvcc cannot compile against the headers of glibc 2.41 or later\nhelp: set CUDA_HOME to a "
        "toolkit of CUDA 13, or use an older system, such as Debian 12");
  }
  check_for_refused_files(log, settings);
  std::vector<std::string> kept;
  int first_line = 0;
  for (const std::string_view line : split_lines(log)) {
    const bool noise = line.starts_with("ptxas info") || contains(line, "bytes stack frame") || trim(line).empty() ||
                       contains(line, "detected in the compilation of");
    if (noise || kept.size() == max_message_lines) continue;
    kept.emplace_back(line.substr(0, 400));
    if (first_line == 0 && contains(line, "error")) first_line = line_named(line);
  }
  // An error inside a template is traced back to the line that instantiates it.
  const std::size_t traced = log.find(fmt::format(" of {}", compiled_file_name));
  if (first_line == 0 && traced != std::string::npos) {
    std::from_chars(&log[log.rfind(' ', traced - 1) + 1], &log[traced], first_line);
  }
  if (contains(log, "Unresolved extern function")) {
    kept.emplace_back("help: if another file defines it, include that file under the task's key `launcher`");
  }
  if (contains(log, "task call("))
    kept.emplace_back("help: the file must define the launcher that the task's `call` uses");
  throw Rejection(Verdict::compile_error, join(kept, "\n"), first_line);
}

void link_whole(const Path& folder, const BuildSettings& settings, const HostTools& tools, bool is_own) {
  ProcessResult linked = tools.link_launcher(folder, "whole.o", settings.limits);
  if (linked.status == 0) return;
  if (const std::string absent = refusing_definitions(undefined_names(linked.errors), settings); !absent.empty()) {
    write_file(folder / "absent.cpp", absent);
    write_file(folder / "inputs", "whole.o absent.cpp");
    linked = tools.link_launcher(folder, "@inputs", settings.limits);
    if (linked.status == 0) return;
  }
  const std::set<std::string> missing = undefined_names(linked.errors);
  if (missing.empty()) reject_with_log(linked, folder, settings);
  throw link_failure(missing, settings, is_own);
}

std::string kept_file(const Path& folder, std::string_view extension) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) return read_file(entry.path());
  }
  throw EnvironmentError(fmt::format("nvcc left no {} file", extension));
}

}  // namespace

Build build_faithfully(const std::string& source, const BuildSettings& settings, const HostTools& tools, bool is_own) {
  [[maybe_unused]] const std::future<Path> side_by_side =
      std::async(std::launch::async, [&] { return tools.runtime(); });
  const TemporaryFolder scratch;
  const Path& folder = scratch.path();
  const ProcessResult compiled = run_nvcc(
      folder, with_surroundings(source, settings), settings,
      {"-lineinfo", "--keep", "-Xptxas=-v", "-Xcompiler=-ffunction-sections,-fdata-sections", "-c", "-o", "whole.o"});
  if (compiled.status != 0) reject_with_log(compiled, folder, settings);
  link_whole(folder, settings, tools, is_own);
  return {.compiler = "nvcc",
          .launcher = read_file(folder / "launcher"),
          .ptx = kept_file(folder, ".ptx"),
          .cubin = kept_file(folder, ".cubin"),
          .ptxas_log = compiled.errors};
}

}  // namespace warpsmith
