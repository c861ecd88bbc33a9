#include "src/campaign/kernel_shares.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>

#include "agents/csv.hpp"
#include "agents/decimal_comma.hpp"
#include "harness/base/error.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
#include "src/files/json_file.hpp"

namespace warpsmith::campaign {
namespace {

constexpr std::size_t largest_profile_bytes = std::size_t{4} << 30;
constexpr int deepest_trace = 64;

std::string unpacked(const Path& file) {
  std::string bytes = read_file(file, largest_profile_bytes);
  if (!bytes.starts_with("\x1f\x8b")) return bytes;
  ProcessResult gzip = run_process({{"gzip", "-dc"}}, {.input = std::move(bytes), .max_output = largest_profile_bytes});
  if (gzip.status != 0) throw InputError(fmt::format("cannot unpack {}: {}", file.string(), trim(gzip.errors)));
  return std::move(gzip.output);
}

/// Each event is dropped once it is read, since a trace has millions.
KernelShares times_in_trace(const std::string& text, const Path& file) {
  using Tree = nlohmann::json;
  KernelShares times;
  const auto take = [&](int depth, Tree::parse_event_t event, const Tree& value) {
    if (depth > deepest_trace) throw InputError(fmt::format("{} is nested over {} deep", file.string(), deepest_trace));
    if (event != Tree::parse_event_t::object_end || depth == 0) return true;
    const auto holds = [&](const char* key, bool (Tree::*is_of_its_type)() const noexcept) {
      return value.contains(key) && (value[key].*is_of_its_type)();
    };
    if (holds("cat", &Tree::is_string) && holds("name", &Tree::is_string) && holds("dur", &Tree::is_number) &&
        lower_case(value["cat"].get<std::string>()) == "kernel") {
      times[value["name"].get<std::string>()] += value["dur"].get<double>();
    }
    return false;
  };
  try {
    [[maybe_unused]] const Tree rest = Tree::parse(text, take);
  } catch (const Tree::exception& error) {
    throw InputError(fmt::format("{} is not a whole trace: {}", file.string(), json_problem(error)));
  }
  return times;
}

/// A table's columns are two spaces apart or more.
std::vector<std::string> columns_of(std::string_view line) {
  std::vector<std::string> columns;
  for (line = trim(line); !line.empty();) {
    const std::size_t gap = std::min(line.find("  "), line.size());
    columns.emplace_back(line.substr(0, gap));
    line = trim(line.substr(gap));
  }
  return columns;
}

/// Nanoseconds are whole, so any mark between their digits parts thousands. Empty if it is no number.
std::optional<double> time_in_cell(std::string cell, bool is_whole) {
  const bool has_exponent = contains(lower_case(cell), "e+");
  const std::size_t last_mark = cell.find_last_of(",.");
  const bool ends_in_thousands = is_whole && !has_exponent && last_mark + 4 == cell.size();
  // Where both marks stand, the last is the decimal one.
  if (ends_in_thousands || (contains(cell, ".") && cell[last_mark] == ',')) std::erase(cell, '.');
  if (!ends_in_thousands) cell = agents::with_decimal_point(cell);
  std::erase_if(cell,
                [](char letter) { return letter == ',' || letter == '\'' || letter == ' ' || (letter & 0x80) != 0; });
  double time = 0;
  const char* end = cell.data() + cell.size();
  return !cell.empty() && std::from_chars(cell.data(), end, time).ptr == end ? std::optional(time) : std::nullopt;
}

KernelShares times_in_summary(const std::string& text, const Path& file) {
  KernelShares times;
  std::vector<std::string> heads;
  std::optional<char> separator;  // None in a table.
  int number = 0;
  for (const std::string_view line : split_lines(text)) {
    const std::string place = fmt::format("{}:{}", file.string(), ++number);
    const std::string lower = lower_case(line);
    if (heads.empty()) {
      // The summary of API calls has a total and a name too, but counts calls and not instances.
      if (!contains(lower, "total time") || !contains(lower, "instances") || !contains(lower, "name")) continue;
      if (line.find_first_of(",;\t") != std::string_view::npos) separator = agents::separator_of(line);
      heads = separator ? agents::cells_of(lower, place, *separator) : columns_of(lower);
      continue;
    }
    if (line.find_first_not_of(" \t,;") == std::string_view::npos) {
      if (times.empty()) continue;
      break;
    }
    if (trim(line).starts_with("---")) continue;
    std::vector<std::string> cells = separator ? agents::cells_of(line, place, *separator) : columns_of(line);
    while (!cells.empty() && cells.back().empty()) cells.pop_back();
    const auto total = static_cast<std::size_t>(
        std::ranges::find_if(heads, [](const std::string& head) { return head.starts_with("total time"); }) -
        heads.begin());
    const std::optional<double> time = total + 1 < cells.size() && total < heads.size()
                                           ? time_in_cell(cells[total], contains(heads[total], "(ns)"))
                                           : std::nullopt;
    if (!time) {
      throw InputError(
          place +
          ": this row has no total time\nhelp: export it with `nsys stats --report cuda_gpu_kern_sum --format csv`");
    }
    times[cells.back()] += *time;
  }
  return times;
}

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                     std::free);
  return plain ? plain.get() : name;
}

}  // namespace

KernelShares read_kernel_shares(const Path& file) {
  const std::string text = plain_text(unpacked(file));
  const bool is_json =
      trim(text).starts_with('{') || (trim(text).starts_with('[') && trim(trim(text).substr(1)).starts_with('{'));
  KernelShares shares = is_json ? times_in_trace(text, file) : times_in_summary(text, file);
  std::erase_if(shares, [](const auto& entry) { return !(entry.second > 0 && std::isfinite(entry.second)); });
  if (shares.empty()) {
    throw InputError(file.string() +
                     " holds no time of any kernel\nhelp: give PyTorch's export_chrome_trace() of a profile with "
                     "ProfilerActivity.CUDA, or the output of `nsys stats --report cuda_gpu_kern_sum`");
  }
  double total = 0;
  for (const auto& [name, time] : shares) total += time;
  for (auto& [name, time] : shares) time /= total;
  return shares;
}

std::string function_in(const std::string& kernel) {
  std::string outside;
  int depth = 0;
  for (const char letter : demangled(kernel)) {
    if (letter == '<' || letter == '(' || letter == '[') ++depth;
    if (depth == 0) outside += letter;
    if (letter == '>' || letter == ')' || letter == ']') depth = std::max(depth - 1, 0);
  }
  const std::string_view name = trim(outside);
  return std::string(name.substr(name.find_last_of(" :") + 1));
}

bool fits_any(const std::string& kernel, const std::vector<std::string>& patterns) {
  const std::string function = function_in(kernel);
  return std::ranges::any_of(patterns, [&](const std::string& pattern) {
    return pattern == kernel || fnmatch(pattern.c_str(), kernel.c_str(), 0) == 0 ||
           fnmatch(pattern.c_str(), function.c_str(), 0) == 0;
  });
}

}  // namespace warpsmith::campaign
