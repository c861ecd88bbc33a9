#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_message_lines = 40;

/// The line in "kernel.cu(12): error" or "kernel.cu:12:5: error"; 0 if it names another file.
int line_named(std::string_view message) {
  int line = 0;
  if (message.starts_with(compiled_file_name) && message.size() > compiled_file_name.size()) {
    std::from_chars(message.begin() + compiled_file_name.size() + 1, message.end(), line);
  }
  return line;
}

[[noreturn]] void reject_with_log(const ProcessResult& result, const Path& folder) {
  if (result.timed_out) throw Rejection(Verdict::compile_error, "the compiler did not finish within its time limit");
  const std::string log = replace_all(result.errors + result.output, folder.string() + "/", "");
  for (const char* trouble : {"nvcc fatal", "unsupported GNU version", "cicc: not found"}) {
    if (contains(log, trouble)) throw EnvironmentError("nvcc cannot compile for this device here:\n" + log);
  }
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

/// A missing CUDA function is the harness's gap. Any other missing symbol is the file's.
[[noreturn]] void reject_link(const ProcessResult& result, const Path& folder) {
  constexpr std::string_view marker = "undefined reference to `";
  std::set<std::string> missing;
  for (const std::string_view line : split_lines(result.errors)) {
    if (const std::size_t at = line.find(marker); at != std::string_view::npos) {
      missing.emplace(line.substr(at + marker.size(), line.rfind('\'') - at - marker.size()));
    }
  }
  if (missing.empty()) reject_with_log(result, folder);
  const std::string names = join({missing.begin(), missing.end()}, ", ");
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

Build build_faithfully(const BuildInput& input, const HostTools& tools) {
  const TemporaryFolder scratch;
  const Path& folder = scratch.path();
  write_file(folder / compiled_file_name, input.source + input.glue);
  const std::string target =
      fmt::format("arch={},code={}", replace_all(input.architecture, "sm_", "compute_"), input.architecture);
  std::vector<std::string> command{
      toolkit().nvcc, "-ccbin", tools.compiler(), "-gencode",   target,
      "-lineinfo",    "-w",     "--keep",         "-Xptxas=-v", "-Xcompiler=-ffunction-sections,-fdata-sections"};
  for (const std::string& flag : input.flags) {
    // nvcc takes a comma as the start of another flag.
    command.push_back(replace_all(flag, ",", "\\,"));
  }
  // By a link of a plain name, since nvcc splits folders at commas and passes them through a shell.
  for (std::size_t i = 0; i < input.include_folders.size(); ++i) {
    const std::string link = fmt::format("include{}", i);
    std::filesystem::create_directory_symlink(input.include_folders[i], folder / link);
    command.push_back("-I" + link);
  }
  command.insert(command.end(), {"-c", std::string(compiled_file_name), "-o", "whole.o"});

  ProcessResult compiled = run_compiler(folder, command);
  if (compiled.status != 0) {
    for (std::size_t i = 0; i < input.include_folders.size(); ++i) {
      compiled.errors =
          replace_all(compiled.errors, fmt::format("include{}/", i), input.include_folders[i].string() + "/");
    }
    reject_with_log(compiled, folder);
  }
  if (const ProcessResult linked = tools.link_launcher(folder, "whole.o"); linked.status != 0)
    reject_link(linked, folder);
  return {.compiler = "nvcc",
          .launcher = read_file(folder / "launcher"),
          .ptx = kept_file(folder, ".ptx"),
          .cubin = kept_file(folder, ".cubin"),
          .ptxas_log = compiled.errors};
}

}  // namespace warpsmith
