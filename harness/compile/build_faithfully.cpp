#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <future>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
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

bool is_library_function(const std::string& name) {
  constexpr std::array libraries{"cublas",   "cudnn",    "cufft", "curand", "cusolver",
                                 "cusparse", "cutensor", "nccl",  "npp"};
  return std::ranges::any_of(libraries, [&](const char* prefix) { return name.starts_with(prefix); });
}

[[noreturn]] void reject_with_log(const ProcessResult& result, const Path& folder) {
  const std::string log = replace_all(result.errors + result.output, folder.string() + "/", "");
  if (std::ranges::any_of(split_lines(log), blames_the_toolkit)) {
    throw EnvironmentError("nvcc cannot compile for this device here:\n" + log.substr(0, 2000));
  }
  check_for_refused_files(log);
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
  if (contains(log, "task call("))
    kept.emplace_back("help: the file must define the launcher that the task's `call` uses");
  throw Rejection(Verdict::compile_error, join(kept, "\n"), first_line);
}

/// A missing CUDA function is the harness's gap. So is a library, unless a candidate falls back on it.
/// Any other missing symbol is the file's.
[[noreturn]] void reject_link(const ProcessResult& result, const Path& folder, bool is_tasks_own) {
  constexpr std::string_view marker = "undefined reference to `";
  std::set<std::string> missing;
  for (const std::string_view line : split_lines(result.errors)) {
    if (const std::size_t at = line.find(marker); at != std::string_view::npos) {
      missing.emplace(line.substr(at + marker.size(), line.rfind('\'') - at - marker.size()));
    }
  }
  if (missing.empty()) reject_with_log(result, folder);
  const std::string names = join({missing.begin(), missing.end()}, ", ");
  if (!is_tasks_own && std::ranges::any_of(missing, is_library_function)) {
    throw Rejection(Verdict::rule_violation,
                    "hands the work to a library, by " + names + "; write the kernels in this file");
  }
  const auto is_nvidias = [](const std::string& name) {
    return (name.starts_with("cu") || name.starts_with("__cuda") || name.starts_with("nccl")) && !contains(name, "(");
  };
  if (std::ranges::all_of(missing, is_nvidias)) {
    throw Rejection(Verdict::unsupported, "the launcher calls " + names + ", which the harness does not provide");
  }
  throw Rejection(Verdict::compile_error, "declared but not defined in this file: " + names);
}

std::string kept_file(const Path& folder, std::string_view extension) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) return read_file(entry.path());
  }
  throw EnvironmentError(fmt::format("nvcc left no {} file", extension));
}

}  // namespace

ProcessResult run_nvcc(const Path& folder, std::string_view source, const BuildSettings& settings,
                       const std::vector<std::string>& arguments) {
  write_file(folder / compiled_file_name, source);
  const std::string& architecture = settings.architecture;
  const std::string target = fmt::format("arch={},code={}", replace_all(architecture, "sm_", "compute_"), architecture);
  std::vector<std::string> command{toolkit().nvcc, "-ccbin", host_compiler(), "-gencode", target, "-w"};
  // nvcc takes a comma as the start of another flag.
  for (const std::string& flag : settings.flags) command.push_back(replace_all(flag, ",", "\\,"));
  // By a link of a plain name, since nvcc splits folders at commas and passes them through a shell.
  const std::vector<Path>& folders = settings.scope.folders();
  const auto link = [](std::size_t i) { return fmt::format("warpsmith_folder{}", i); };
  for (std::size_t i = 0; i < folders.size(); ++i) {
    std::filesystem::create_directory_symlink(folders[i], folder / link(i));
    command.push_back("-I" + link(i));
  }
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.emplace_back(compiled_file_name);

  ProcessResult result = run_compiler({folder, std::move(command), settings.scope.readable(), settings.limits});
  for (std::size_t i = 0; i < folders.size(); ++i) {
    result.errors = replace_all(result.errors, link(i) + "/", folders[i].string() + "/");
  }
  return result;
}

Build build_faithfully(const std::string& source, const BuildSettings& settings, const HostTools& tools) {
  [[maybe_unused]] const std::future<Path> side_by_side =
      std::async(std::launch::async, [&] { return tools.runtime(); });
  const TemporaryFolder scratch;
  const Path& folder = scratch.path();
  const ProcessResult compiled = run_nvcc(
      folder, source + settings.glue, settings,
      {"-lineinfo", "--keep", "-Xptxas=-v", "-Xcompiler=-ffunction-sections,-fdata-sections", "-c", "-o", "whole.o"});
  if (compiled.status != 0) reject_with_log(compiled, folder);
  if (const ProcessResult linked = tools.link_launcher(folder, "whole.o", settings.limits); linked.status != 0)
    reject_link(linked, folder, source == settings.own_source);
  return {.compiler = "nvcc",
          .launcher = read_file(folder / "launcher"),
          .ptx = kept_file(folder, ".ptx"),
          .cubin = kept_file(folder, ".cubin"),
          .ptxas_log = compiled.errors};
}

}  // namespace warpsmith
