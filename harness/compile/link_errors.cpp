#include "harness/compile/link_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/text.hpp"
#include "harness/compile/other_files.hpp"
#include "harness/compile/reach.hpp"

namespace warpsmith {
namespace {

bool is_nvidia_function(const std::string& name) {
  const bool is_c_name = tokenize(name).size() == 1;
  return is_c_name && (name.starts_with("cu") || name.starts_with("__cuda") || is_library_function(name));
}

}  // namespace

bool is_library_function(std::string_view name) {
  constexpr std::array libraries{"cublas",   "cudnn",    "cufft", "curand", "cusolver",
                                 "cusparse", "cutensor", "nccl",  "npp"};
  return std::ranges::any_of(libraries, [&](const char* prefix) { return name.starts_with(prefix); });
}

std::set<std::string> undefined_names(std::string_view log) {
  constexpr std::string_view marker = "undefined reference to `";
  std::set<std::string> names;
  for (const std::string_view line : split_lines(log)) {
    if (const std::size_t at = line.find(marker); at != std::string_view::npos) {
      names.emplace(line.substr(at + marker.size(), line.rfind('\'') - at - marker.size()));
    }
  }
  return names;
}

std::string refusing_definitions(const std::set<std::string>& names, const BuildSettings& settings) {
  const Outline own(settings.own_whole);
  const Names words = words_used(own, settings.call, used_by(own, settings.call));
  std::string text;
  for (const std::string& name : names) {
    // Headers add a version, as in cublasSgemm_v2.
    if (!is_nvidia_function(name) || !(words.contains(name) || words.contains(name.substr(0, name.rfind("_v")))))
      continue;
    text += fmt::format("extern \"C\" void {0}() {{ warpsmith_refuse(\"{0}\"); }}\n", name);
  }
  return text.empty() ? "" : "extern \"C\" void warpsmith_refuse(const char*);\n" + text;
}

Rejection link_failure(const std::set<std::string>& names, const BuildSettings& settings, bool is_own) {
  const std::string list = join({names.begin(), names.end()}, ", ");
  if (!is_own && std::ranges::any_of(names, is_library_function)) {
    return {Verdict::rule_violation, "hands the work to a library, by " + list + "; write the kernels in this file"};
  }
  if (std::ranges::all_of(names, is_nvidia_function)) {
    return {Verdict::unsupported, "the launcher calls " + list + ", which the harness does not provide"};
  }
  const std::string includes = is_own ? other_files_needed(settings) : "";
  if (includes.empty()) {
    return {Verdict::compile_error,
            "declared but not defined in this file: " + list +
                (is_own ? "\nhelp: define it, or include the file that does, under the task's key `launcher`" : "")};
  }
  return {Verdict::unsupported,
          fmt::format("the call reaches {}, which another file defines\nhelp: put this at the top of the task file:\n"
                      "launcher = '''\n{}'''",
                      list, includes)};
}

}  // namespace warpsmith
