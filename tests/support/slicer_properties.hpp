#pragma once

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/compile/slice.hpp"
#include "harness/compile/split.hpp"

namespace warpsmith {

/// What must hold for any bytes, for the seeded test and for libFuzzer. Null if all of it does.
inline const char* broken_slicer_property(std::string_view file) {
  constexpr std::string_view call = "launch(y)";
  std::size_t end = 0;
  for (const Token& token : tokenize(file)) {
    if (token.text.empty() || token.offset < end) return "tokens overlap";
    end = token.end();
  }
  const Slice slice(file, call);
  if (slice.splice(slice.text()) != file) return "an unchanged slice changed the file";
  if (!contains(plain_text(slice.splice(slice.text() + "\nint added;\n")), "int added;"))
    return "splicing lost new text";

  const std::string source = plain_text(file);
  const auto lines = [](std::string_view text) { return std::ranges::count(text, '\n'); };
  static_cast<void>(is_obscurely_spelled(source));
  const Outline outline(source);
  for (const Declaration& declaration : outline.declarations) {
    if (declaration.first >= declaration.end || declaration.end > outline.code.size()) return "a declaration is empty";
  }
  if (lines(device_view(source, outline, "kernel", {})) != lines(source)) return "the device view moved lines";
  const std::optional<HostView> host = host_view(source, outline, call);
  return host && lines(host->source) < lines(source) ? "the host view lost lines" : nullptr;
}

}  // namespace warpsmith
