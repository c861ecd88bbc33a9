#include "harness/compile/nvcc.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/confinement.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/erasure.hpp"
#include "harness/compile/header_copies.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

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

}  // namespace

std::vector<std::string> nvcc_command(const std::string& architecture) {
  const std::string target = fmt::format("arch={},code={}", replace_all(architecture, "sm_", "compute_"), architecture);
  return {toolkit().nvcc, "-ccbin", host_compiler(), "-gencode", target, "-w"};
}

ProcessResult run_nvcc(const Path& folder, std::string_view source, const BuildSettings& settings,
                       const std::vector<std::string>& arguments, const std::vector<std::string>& empty) {
  const HeaderCopies copies(source, settings.scope, folder);
  write_file(folder / compiled_file_name, without_namesake(copies.source(), folder, settings.scope));
  std::vector<std::string> command = nvcc_command(settings.architecture);
  if (!copies.empty()) command.emplace_back("-I.");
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
  result.errors = copies.with_own_paths(std::move(result.errors));
  return result;
}

}  // namespace warpsmith
