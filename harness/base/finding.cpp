#include "harness/base/finding.hpp"

#include <algorithm>
#include <array>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 11> verdict_names{
    "correct",    "compile_error",      "launch_error", "wrong_result",   "memory_error", "race",
    "sync_error", "uninitialized_read", "timeout",      "rule_violation", "unsupported"};

}  // namespace

std::string_view name_of(Verdict verdict) { return verdict_names.at(static_cast<std::size_t>(verdict)); }

Verdict verdict_named(std::string_view name) {
  const auto* found = std::ranges::find(verdict_names, name);
  if (found == verdict_names.end()) throw InputError("unknown verdict `" + std::string(name) + "`");
  return static_cast<Verdict>(found - verdict_names.begin());
}

}  // namespace warpsmith
