#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <future>
#include <set>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/erasure.hpp"
#include "harness/compile/link_errors.hpp"
#include "harness/compile/preprocess.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

constexpr std::size_t max_message_lines = 40;

/// A file can put any words in a message, and must not be able to end the run by them.
bool blames_the_toolkit(std::string_view line) {
  return line.starts_with("nvcc fatal") || (line.starts_with("sh:") && line.ends_with("not found")) ||
         (contains(line, "crt/host_config.h:") && contains(line, "unsupported GNU version") && line.starts_with('/'));
}

[[noreturn]] void reject_with_log(const ProcessResult& result, const Path& folder, const BuildSettings& settings) {
  const std::string log = replace_all(result.errors + result.output, folder.string() + "/", "");
  if (std::ranges::any_of(split_lines(log), blames_the_toolkit)) {
    throw EnvironmentError("nvcc cannot compile for this device here:\n" + log.substr(0, 2000) +
                           fmt::format("\nhelp: set CUDA_HOME to a toolkit that knows the device. This one takes g++ "
                                       "{0} at most, so if yours is newer, install g++-{0} beside it",
                                       toolkit().newest_gcc));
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

/// A header of the user's may have the name under which the file itself lies in `folder`.
std::string without_namesake(std::string_view source, const Path& folder, const IncludeScope& scope) {
  Erasure renamed(source);
  for (const Include& include : includes_of(source)) {
    if (Path(include.name).lexically_normal() != compiled_file_name) continue;
    std::error_code already_there;
    const Path header = find_header(include, scope.folders()[0], scope.folders());
    if (!header.empty()) std::filesystem::create_symlink(header, folder / namesake_name, already_there);
    renamed.erase(include.offset, include.end);
    renamed.insert(include.offset, fmt::format("#include \"{}\"", namesake_name));
  }
  return renamed.result();
}

/// Writes the headers that stand in for others, and returns the flags that lead to them.
std::vector<std::string> stand_in_headers(const Path& folder, std::string_view source, const BuildSettings& settings,
                                          const std::vector<std::string>& empty) {
  // Deep enough for names that start with `../`.
  const Path headers = "stand_ins/for/the/headers";
  std::vector<Include> includes = includes_of(source);
  std::ranges::move(includes_of(settings.own_whole), std::back_inserter(includes));
  bool any = write_torch_headers(folder / headers, includes);
  for (const std::string& name : empty) {
    const Path file = (folder / headers / name).lexically_normal();
    if (is_within(file, folder / "stand_ins") && file.has_filename()) write_file(file, "");
    any = true;
  }
  if (any) std::filesystem::create_directories(folder / headers);
  return any ? std::vector{"-I" + headers.string()} : std::vector<std::string>();
}

std::string kept_file(const Path& folder, std::string_view extension) {
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == extension) return read_file(entry.path());
  }
  throw EnvironmentError(fmt::format("nvcc left no {} file", extension));
}

}  // namespace

ProcessResult run_nvcc(const Path& folder, std::string_view source, const BuildSettings& settings,
                       const std::vector<std::string>& arguments, const std::vector<std::string>& empty) {
  write_file(folder / compiled_file_name, without_namesake(source, folder, settings.scope));
  const std::string& architecture = settings.architecture;
  const std::string target = fmt::format("arch={},code={}", replace_all(architecture, "sm_", "compute_"), architecture);
  std::vector<std::string> command{toolkit().nvcc, "-ccbin", host_compiler(), "-gencode", target, "-w"};
  // nvcc takes a comma as the start of another flag.
  for (const std::string& flag : settings.flags) command.push_back(replace_all(flag, ",", "\\,"));
  std::ranges::move(stand_in_headers(folder, source, settings, empty), std::back_inserter(command));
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
