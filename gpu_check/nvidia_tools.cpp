#include "gpu_check/nvidia_tools.hpp"

#include <algorithm>

#include "gpu_check/outcome.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith::gpu_check {
namespace {

constexpr const char* duration_metric = "gpu__time_duration.sum";

/// The first of a tool's own lines that holds one of the signs, without its prefix.
std::optional<std::string> line_with(const std::string& output, std::string_view prefix,
                                     std::initializer_list<std::string_view> signs) {
  for (const std::string_view line : split_lines(output)) {
    if (line.starts_with(prefix) && std::ranges::any_of(signs, [&](auto sign) { return contains(line, sign); })) {
      return std::string(trim(line.substr(prefix.size())));
    }
  }
  return std::nullopt;
}

/// ncu quotes every field.
std::vector<std::string> csv_fields(std::string_view line) {
  std::vector<std::string> fields(1);
  bool quoted = false;
  for (const char letter : line) {
    if (letter == '"') {
      quoted = !quoted;
    } else if (letter == ',' && !quoted) {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  return fields;
}

double microseconds(const std::string& value, const std::string& unit) {
  const std::string digits = replace_all(value, ",", "");
  // Releases before 2024 spell the unit out.
  if ((unit != "ns" && unit != "nsecond") || digits.empty() ||
      digits.find_first_not_of("0123456789.") != std::string::npos) {
    throw std::runtime_error("ncu gave a kernel's time as `" + value + " " + unit + "`");
  }
  return std::stod(digits) / 1e3;
}

}  // namespace

Path find_tool(const std::string& name_or_path) {
  if (const auto found = find_program(name_or_path)) return *found;
  if (const auto found = find_program(toolkit().nvcc.parent_path() / name_or_path)) return *found;
  throw Skipped(name_or_path + " is neither on PATH nor in the CUDA toolkit");
}

std::vector<std::string> sanitizer_command(const Path& program, const std::string& tool) {
  // Launchers are child processes, which never touch the card and whose sandbox admits no tool.
  return {program,
          "--tool=" + tool,
          "--target-processes=application-only",
          "--report-api-errors=no",
          "--print-limit=3",
          "--show-backtrace=no",
          "--launch-timeout=60"};
}

std::optional<std::string> read_sanitizer(const std::string& output) {
  constexpr std::string_view prefix = "=========";
  if (const auto refusal = line_with(output, prefix, {"Device not supported", "debugger interface"})) {
    throw Skipped("compute-sanitizer cannot work here: " + *refusal);
  }
  if (auto fault = line_with(output, prefix, {"Invalid __", "Misaligned", "Race reported", "Barrier error detected"})) {
    return fault;
  }
  if (line_with(output, prefix, {"ERROR SUMMARY: 0 errors", "(0 errors, 0 warnings)"})) return std::nullopt;
  throw std::runtime_error("compute-sanitizer gave no verdict:\n" + output);
}

std::vector<std::string> ncu_command(const Path& program, bool own_flush) {
  // One metric takes one pass, so no kernel is replayed and the caches stay as the program left them.
  return {program,
          "--config-file=off",
          "--clock-control=none",
          own_flush ? "--cache-control=all" : "--cache-control=none",
          "--target-processes=application-only",
          std::string("--metrics=") + duration_metric,
          "--csv",
          "--print-units=base",
          "--print-kernel-base=mangled"};
}

LaunchTimes read_ncu(const std::string& output) {
  if (const auto refusal = line_with(output, "==ERROR==",
                                     {"ERR_NVGPUCTRPERM", "Failed to initialize", "not supported", "was unavailable",
                                      "not compatible", "failed to connect to the CUDA driver"})) {
    throw Skipped("ncu cannot work here: " + *refusal);
  }
  LaunchTimes times;
  std::vector<std::string> header;
  for (const std::string_view line : split_lines(output)) {
    if (line.starts_with("==ERROR==")) throw std::runtime_error(std::string(line) + "\nncu printed:\n" + output);
    if (!line.starts_with('"')) continue;
    const std::vector<std::string> fields = csv_fields(line);
    if (header.empty()) header = fields;
    const auto field = [&](const char* name) {
      const std::size_t column = std::ranges::find(header, name) - header.begin();
      return column < fields.size() ? fields[column] : "";
    };
    if (field("Metric Name") != duration_metric) continue;
    times[field("Kernel Name")].push_back(microseconds(field("Metric Value"), field("Metric Unit")));
  }
  if (times.empty()) throw std::runtime_error("ncu timed no kernel:\n" + output);
  return times;
}

}  // namespace warpsmith::gpu_check
