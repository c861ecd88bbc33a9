#include "harness/compile/legacy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace warpsmith {
namespace {

constexpr int cuda_13 = 13000;

using Meaning = std::pair<std::string_view, std::string_view>;

constexpr std::array<Meaning, 5> renamed_in_13{{{"cudaThreadSynchronize", "cudaDeviceSynchronize"},
                                                {"cudaThreadExit", "cudaDeviceReset"},
                                                {"cudaThreadSetLimit", "cudaDeviceSetLimit"},
                                                {"cudaThreadGetLimit", "cudaDeviceGetLimit"},
                                                {"cudaThreadSetCacheConfig", "cudaDeviceSetCacheConfig"}}};

constexpr std::array<Meaning, 5> properties_dropped_in_13{{{"clockRate", "warpsmith_clock_khz()"},
                                                           {"memoryClockRate", "warpsmith_clock_khz()"},
                                                           {"deviceOverlap", "1"},
                                                           {"computeMode", "0"},
                                                           {"kernelExecTimeoutEnabled", "0"}}};

constexpr std::array<Meaning, 3> cub_operators_dropped_in_13{
    {{"Sum", "a + b"}, {"Max", "b > a ? b : a"}, {"Min", "b < a ? b : a"}}};

/// These counted on a warp's lanes running together, as they must for a full mask. No GPU since Volta has them.
constexpr std::array<std::string_view, 7> unsynchronised{"__shfl", "__shfl_up", "__shfl_down", "__shfl_xor",
                                                         "__any",  "__all",     "__ballot"};

class LegacyFinder {
 public:
  explicit LegacyFinder(const Outline& own) : own_(own) {}

  /// Whether the file uses the name, right after these tokens if any are given, and does not define it.
  bool finds(std::string_view name, const Names& after = {}) {
    const auto uses = [&](const Token& a, const Token& b) {
      return b == name && (after.empty() || after.contains(a.text));
    };
    const auto defines = [&](const Declaration& each) { return each.body != 0 && each.declares(name); };
    if (std::ranges::adjacent_find(own_.tokens, uses) == own_.tokens.end()) return false;
    if (own_.is_macro(name) || std::ranges::any_of(own_.declarations, defines)) return false;
    names.emplace_back(name);
    return true;
  }

  std::vector<std::string> names;

 private:
  const Outline& own_;
};

std::string dropped_in_13(LegacyFinder& file, const Outline& own) {
  std::string text;
  for (const auto& [name, meaning] : renamed_in_13) {
    if (file.finds(name)) text += fmt::format("#define {} {}\n", name, meaning);
  }
  std::string members;
  for (const auto& [name, value] : properties_dropped_in_13) {
    if (file.finds(name, {".", ">"})) members += fmt::format("int {} = {}; ", name, value);
  }
  if (!members.empty()) {
    text += fmt::format(
        "inline int warpsmith_clock_khz() {{ int k; cudaDeviceGetAttribute(&k, cudaDevAttrClockRate, 0); return k; }}\n"
        "struct warpsmith_properties : cudaDeviceProp {{ {}}};\n#define cudaDeviceProp warpsmith_properties\n",
        members);
  }
  for (const auto& [name, result] : cub_operators_dropped_in_13) {
    const std::array<std::string_view, 3> spelling{"cub", "::", name};
    if (std::ranges::search(own.tokens, spelling, {}, &Token::text).empty()) continue;
    file.names.push_back(fmt::format("cub::{}", name));
    text += fmt::format(
        "namespace cub {{ struct {} {{ template <class A, class B> __host__ __device__ "
        "auto operator()(A a, B b) const {{ return {}; }} }}; }}\n",
        name, result);
  }
  return text;
}

}  // namespace

LegacyNames legacy_names(const Outline& own, int version) {
  LegacyFinder file(own);
  std::string definitions = version >= cuda_13 ? dropped_in_13(file, own) : "";
  for (const std::string_view name : unsynchronised) {
    if (file.finds(name)) definitions += fmt::format("#define {0}(...) {0}_sync(0xffffffffu, __VA_ARGS__)\n", name);
  }
  return {std::move(definitions), std::move(file.names)};
}

}  // namespace warpsmith
