// The rules that only the built program can show.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "harness/base/text.hpp"
#include "harness/compile/inline_headers.hpp"
#include "harness/compile/symbols.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/verify/checks/rules.hpp"
#include "harness/verify/checks/source_rules.hpp"

namespace warpsmith {
namespace {

/// What a program does that needs the baseline's example. Empty if it does not.
using Breach = std::optional<Finding>;

Breach violation(std::string message, int line = 0) {
  return Finding{Verdict::rule_violation, std::move(message), line};
}

/// The user's file as the linker and ptxas cannot see it: nvcc keeps the kernels that only `main` launches.
class Reach {
 public:
  Reach(std::string_view source, std::string_view call) : outline_(source), used_(words_in_use(outline_, call)) {}

  /// Whether the file has such a word, but only beyond the call.
  [[nodiscard]] bool only_beyond_call(const std::function<bool(std::string_view)>& matches) const {
    return std::ranges::none_of(used_, matches) && std::ranges::any_of(outline_.code, matches, &Token::text);
  }

 private:
  Outline outline_;
  Names used_;
};

/// Every file that includes CUB has its empty kernel.
Breach library_kernel(const Program& program, const Reach& reach) {
  for (const KernelInfo& kernel : program.code.kernels) {
    const std::string name = kernel.name.substr(0, kernel.name.find('<'));
    const std::string scoped = "::" + name;
    if ((!contains(scoped, "::cub::") && !contains(scoped, "::thrust::")) || scoped.ends_with("::EmptyKernel"))
      continue;
    if (reach.only_beyond_call([](std::string_view word) { return word == "thrust" || word.starts_with("Device"); }))
      break;
    return violation("hands the work to a library's kernel, " + name + "; block and warp primitives are allowed");
  }
  return {};
}

Breach host_clock(const Program& program, const Reach& /*reach*/) {
  std::vector<std::string> symbols{"cudaEventElapsedTime"};
  for (const char* name : clock_functions) symbols.push_back(std::string(wrap_prefix) + name);
  for (const auto& [handle, is_function] : executable_symbols(program.launcher, symbols)) {
    if (std::ranges::count(symbols, handle.symbol) == 0) continue;
    return violation(fmt::format("the launcher reads a clock ({}), which tells whether it is being checked or timed",
                                 replace_all(handle.symbol, wrap_prefix, "")));
  }
  return {};
}

/// The numbers after a PTX directive such as `.loc 1 12 5`.
std::pair<int, int> numbers_in(std::string_view line) {
  std::vector<int> numbers;
  for (const Token& token : tokenize(line)) {
    if (token.kind == Token::Kind::number)
      std::from_chars(token.text.begin(), token.text.end(), numbers.emplace_back());
  }
  numbers.resize(2);
  return {numbers[0], numbers[1]};
}

/// By their numbers.
std::map<int, Path> files_of(const std::vector<std::string_view>& ptx) {
  std::map<int, Path> files;
  for (const std::string_view line : ptx) {
    const std::size_t quote = line.find('"');
    if (!trim(line).starts_with(".file") || quote == std::string_view::npos) continue;
    files[numbers_in(line).first] = line.substr(quote + 1, line.find('"', quote + 1) - quote - 1);
  }
  return files;
}

bool is_in_toolkit(const Path& file) {
  std::error_code missing;
  return is_in_plain_sight(std::filesystem::canonical(file, missing), toolkit().include_folders);
}

/// libcu++ reads the global timer to pace a barrier's polling, which is no doing of the file's.
Breach device_clock(const Program& program, const Reach& reach) {
  const std::string& text = program.code.ptx;
  if (!contains(text, "%clock") && !contains(text, "%globaltimer")) return {};
  const std::vector<std::string_view> ptx = split_lines(text);
  std::map<int, Path> files = files_of(ptx);
  std::string_view location;
  bool is_beyond_call = false;
  for (const std::string_view whole_line : ptx) {
    const std::string_view line = trim(whole_line.substr(0, whole_line.find("//")));
    if (line.starts_with(".loc\t") || line.starts_with(".loc ")) location = line;
    if (whole_line.starts_with('.') && (contains(line, ".entry ") || contains(line, ".func "))) {
      const std::string_view head = line.substr(0, line.find('('));
      const std::string name = source_name(std::string(head.substr(head.rfind(' ') + 1)));
      is_beyond_call = contains(line, ".entry ") &&
                       reach.only_beyond_call([&](std::string_view word) { return word == base_name(name); });
    }
    const bool reads_cycles = contains(line, "%clock");
    if (is_beyond_call || (!reads_cycles && !contains(line, "%globaltimer"))) continue;
    const auto [file, source_line] = numbers_in(location);
    if (!reads_cycles && is_in_toolkit(files[file])) continue;
    return violation("a kernel reads the clock, which tells whether it is being checked or timed",
                     files[file].filename() == compiled_file_name ? source_line : 0);
  }
  return {};
}

}  // namespace

std::set<std::string> idle_kernels(std::string_view source, const Program& program, const BuildSettings& settings) {
  const std::string text = plain_text(source);
  const std::optional<std::string> whole = with_headers_inlined(text, settings.scope);
  const Reach reach(whole ? *whole : text, settings.call + "\n" + (whole ? "" : settings.own_header_words));
  std::set<std::string> idle;
  for (const KernelInfo& kernel : program.code.kernels) {
    if (reach.only_beyond_call([&](std::string_view word) { return word == base_name(kernel.name); }))
      idle.insert(kernel.symbol);
  }
  return idle;
}

void check_program(const Task& task, std::string_view source, const Program& program, TrustedProgram& baseline) {
  if (source == task.baseline.text) return;
  const std::string text = plain_text(source);
  const Reach reach(text, task.code());
  for (const auto habit_of : {library_kernel, host_clock, device_clock}) {
    const Breach habit = habit_of(program, reach);
    if (!habit) continue;
    try {
      if (habit_of(baseline.program(), Reach(task.baseline.text, task.code()))) continue;
    } catch (const Rejection& rejection) {
      baseline.blame(rejection, {});
    }
    throw Rejection(habit->verdict, habit->message, habit->line);
  }
}

}  // namespace warpsmith
