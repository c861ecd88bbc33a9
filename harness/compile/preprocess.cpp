#include "harness/compile/preprocess.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/saved_text.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/missing_headers.hpp"
#include "harness/compile/nvcc.hpp"

namespace warpsmith {
namespace {

bool has_computed_name(const std::vector<Include>& includes) {
  return std::ranges::count(includes, "", &Include::name) > 0;
}

/// The option -H lists each file that is opened, after a dot for each level.
void add_headers_opened(std::string_view log, const IncludeScope& scope, std::vector<SourceFile>& headers) {
  for (const std::string_view line : split_lines(log)) {
    const std::size_t dots = line.find_first_not_of('.');
    if (dots == 0 || dots == std::string_view::npos || line[dots] != ' ') continue;
    std::error_code in_scratch_folder;
    const Path file = std::filesystem::canonical(line.substr(dots + 1), in_scratch_folder);
    if (in_scratch_folder || line[dots + 1] != '/') continue;
    if (!scope.allows(file)) reject_include("a file whose name a macro builds", 0);
    if (is_in_plain_sight(file, scope.folders()) && std::ranges::count(headers, file, &SourceFile::path) == 0) {
      headers.push_back({file, readable_text(read_file(file, max_header_bytes))});
    }
  }
}

}  // namespace

ProcessResult preprocess(std::string_view source, Side side, const BuildSettings& settings,
                         const std::vector<std::string>& options) {
  std::vector<std::string> arguments{"-E"};
  for (const std::string& option : options) arguments.push_back("-Xcompiler=" + option);
  if (side == Side::host) {
    const std::string number = replace_all(settings.architecture.substr(3), "a", "");
    arguments.push_back(
        "-Xcompiler=-U__CUDA_ARCH__,-U__CUDA_ARCH_SPECIFIC__,-U__CUDA_ARCH_FAMILY_SPECIFIC__,-U__CUDA_ARCH_FEAT_SM" +
        number + "_ALL");
  }
  const TemporaryFolder scratch;
  ProcessResult result = run_nvcc(scratch.path(), source, settings, arguments);
  if (result.status == 0 || !contains(result.errors, "No such file")) return result;
  const std::vector<std::string> missing = missing_headers(settings.own_source, settings.scope.folders());
  return missing.empty() ? result : run_nvcc(TemporaryFolder().path(), source, settings, arguments, missing);
}

std::vector<SourceFile> checked_headers(std::string_view source, const BuildSettings& settings) {
  settings.scope.check(source);
  std::vector<SourceFile> headers;
  try {
    headers = local_headers(source, settings.scope.folders());
  } catch (const InputError& unreadable) {
    // The task's own headers have been read by now, so this is a candidate's fault, and must not end a search.
    throw Rejection(Verdict::compile_error, unreadable.what());
  }
  for (const SourceFile& header : headers) {
    if (!settings.scope.allows(header.path)) reject_include(header.path.filename().string(), 0);
  }
  // A header of the toolchain that includes by a macro can be steered too, but not past the compiler's confinement.
  const auto computes = [](const SourceFile& header) { return has_computed_name(includes_of_header(header.text)); };
  if (!has_computed_name(includes_of(plainly_spelled(source))) && std::ranges::none_of(headers, computes))
    return headers;
  for (const Side side : {Side::host, Side::device}) {
    const ProcessResult result = preprocess(source, side, settings, {"-H", "-dM"});
    add_headers_opened(result.errors, settings.scope, headers);
    check_for_refused_files(result.errors, settings);
  }
  return headers;
}

void check_for_refused_files(std::string_view log, const BuildSettings& settings) {
  constexpr std::string_view marker = ": fatal error: ";
  for (const std::string_view line : split_lines(log)) {
    if (line.starts_with(' ')) continue;
    if (contains(line, "Error: file not found: ") || contains(line, "Error: can't open ")) {
      throw Rejection(Verdict::rule_violation, "has the assembler read a file");
    }
    const std::size_t at = line.find(marker);
    if (at == std::string_view::npos) continue;
    const std::string_view complaint = line.substr(at + marker.size());
    const std::string_view name = complaint.substr(0, complaint.rfind(": "));
    // In a namespace, what is refused seems to be missing.
    const bool leaves_its_folder =
        (name.starts_with('/') || contains(name, "../")) && !contains(settings.own_whole, fmt::format("\"{}\"", name));
    if (complaint.ends_with(": Permission denied") || leaves_its_folder) {
      reject_include("a file whose name a macro or a header gives", line_named(line));
    }
  }
}

int line_named(std::string_view message) {
  int line = 0;
  if (message.starts_with(compiled_file_name) && message.size() > compiled_file_name.size()) {
    std::from_chars(message.begin() + compiled_file_name.size() + 1, message.end(), line);
  }
  return line;
}

}  // namespace warpsmith
