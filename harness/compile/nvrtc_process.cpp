#include "harness/compile/nvrtc_process.hpp"

#include <fmt/core.h>
#include <link.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/program_cache.hpp"
#include "harness/compile/record.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr const char* request_file = "request";
constexpr const char* reply_file = "reply";
constexpr const char* header_file = "start.pch";
constexpr int first_version_with_precompiled_headers = 12080;
constexpr int max_header_mib = 512;

/// Those that this process has loaded, which include the ones that the program needs.
std::vector<Path> shared_libraries() {
  std::vector<Path> libraries;
  const auto note = [](dl_phdr_info* library, std::size_t /*size*/, void* list) {
    if (*library->dlpi_name == '/') static_cast<std::vector<Path>*>(list)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(note, &libraries);
  return libraries;
}

std::string request_for(const NvrtcInput& input) {
  RecordWriter record;
  record.text(input.source).text(input.file_name).texts(input.options).texts(input.name_expressions);
  for (const NvrtcHeader& header : input.headers) record.text(header.name).text(header.text);
  return record.bytes();
}

ProcessResult run(const NvrtcInput& input, CompilerRun how) {
  write_file(how.folder / request_file, request_for(input));
  how.arguments = {nvrtc_program()};
  how.readable.push_back(nvrtc_program());
  for (Path& library : shared_libraries()) how.readable.push_back(std::move(library));
  return run_compiler(how);
}

}  // namespace

Path nvrtc_program() {
  const Path beside = own_executable().parent_path();
  const Path installed = beside.parent_path() / "libexec/warpsmith/warpsmith-nvrtc";
  for (const Path& file : {beside / "warpsmith-nvrtc", installed}) {
    if (fs::exists(file)) return fs::canonical(file);
  }
  throw EnvironmentError(installed.string() + " is missing; build or install warpsmith again");
}

NvrtcProcess::NvrtcProcess(NvrtcInput start, bool is_slow, const CompilerLimits& limits)
    : start_(std::move(start)), limits_(limits) {
  if (!is_slow || toolkit().version < first_version_with_precompiled_headers || !can_fix_addresses()) return;
  const std::string key = content_hash({request_for(start_), file_identity(toolkit().library("libnvrtc.so"))});
  precompiled_ = built_once(key + ".pch", [&](const Path& scratch) {
    NvrtcInput input = start_;
    input.options.push_back(fmt::format("--create-pch={}", header_file));
    const bool ran =
        run(input, {.folder = scratch, .limits = {.file_mib = max_header_mib}, .fixed_addresses = true}).status == 0;
    return ran && fs::exists(scratch / header_file) ? scratch / header_file : Path();
  });
}

std::optional<NvrtcOutput> NvrtcProcess::compile(const std::string& source, const std::vector<NvrtcHeader>& headers,
                                                 const std::vector<std::string>& name_expressions) const {
  const TemporaryFolder scratch;
  NvrtcInput input = start_;
  input.source += source;
  input.name_expressions = name_expressions;
  for (const NvrtcHeader& header : headers) {
    if (std::ranges::count(input.headers, header.name, &NvrtcHeader::name) == 0) input.headers.push_back(header);
  }
  CompilerRun how{.folder = scratch.path(), .limits = limits_};
  if (!precompiled_.empty()) {
    input.options.push_back("--use-pch=" + precompiled_.string());
    how.readable = {precompiled_};
    how.fixed_addresses = true;
  }
  const ProcessResult result = run(input, std::move(how));
  if (!precompiled_.empty() && !contains(result.errors, "using precompiled header")) {
    // It is damaged, or an update has moved the addresses. The next build makes another.
    std::error_code gone;
    fs::remove(precompiled_, gone);
  }
  if (result.status != 0) return std::nullopt;
  const std::string reply = read_file(scratch.path() / reply_file);
  RecordReader record(reply);
  return NvrtcOutput{true, result.errors, record.text(), record.text(), record.texts()};
}

int serve_nvrtc_request() {
  const std::string request = read_file(request_file);
  RecordReader record(request);
  NvrtcInput input{.source = record.text(), .file_name = record.text(), .options = record.texts()};
  input.name_expressions = record.texts();
  while (!record.at_end()) input.headers.push_back({record.text(), record.text()});
  const NvrtcOutput output = run_nvrtc(input);
  fmt::print(stderr, "{}\n", output.log);
  write_file(reply_file, RecordWriter().text(output.ptx).text(output.cubin).texts(output.lowered_names).bytes());
  return output.succeeded ? 0 : 1;
}

}  // namespace warpsmith
