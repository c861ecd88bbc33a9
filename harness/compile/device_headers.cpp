#include "harness/compile/device_headers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "harness/base/folders.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/header_names.hpp"
#include "harness/compile/split.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/compile/torch.hpp"

namespace warpsmith {
namespace {

Path in_toolkit(const std::string& name) { return exact_header(name, toolkit().include_folders); }

std::string prelude_part(std::string_view part) {
  return fmt::format("#define warpsmith_wants_{}\n#include <warpsmith.cuh>\n", part);
}

/// libcu++ tells NVRTC that `int64_t` is `long long`. The launcher and nvcc have `long`, and overloads can tell.
std::string fixed_width_integers() {
  return replace_all(read_file(in_toolkit("cuda/std/cstdint")), "signed long long;", "signed long;") +
         prelude_part("stdint");
}

/// `block/block_radix_sort.cuh` for `BlockRadixSort`.
std::string cub_header_for(std::string_view type) {
  std::string name;
  for (const char letter : type) {
    if (std::isupper(static_cast<unsigned char>(letter)) != 0 && !name.empty()) name += '_';
    name += letter;
  }
  name = lower_case(name);
  return fmt::format("cub/{}/{}.cuh", name.substr(0, name.find('_')), name);
}

/// The whole of CUB has host code. This is the part that the file names.
std::string part_of_cub(const Outline& outline) {
  std::set<std::string> names{"cub/thread/thread_operators.cuh", "cub/util_ptx.cuh"};
  for (const Token& token : outline.tokens) {
    if (token.text.starts_with("Block") || token.text.starts_with("Warp") || token.text.starts_with("Thread")) {
      if (std::string name = cub_header_for(token.text); !in_toolkit(name).empty()) names.insert(std::move(name));
    }
  }
  std::string text;
  for (const std::string& name : names) text += fmt::format("#include <{}>\n", name);
  return text;
}

/// Nothing if NVRTC can read the header, or should fail to find it.
std::optional<std::string> stand_in(const std::string& name, const Outline& outline) {
  if (name == "cstdint" || name == "stdint.h" || name == "cinttypes" || name == "inttypes.h")
    return prelude_part("stdint");
  if (name == "cfloat" || name == "float.h") return prelude_part("float");
  if (is_torch_header(name)) {
    return prelude_part("stdint") + prelude_part("float") + read_file(shipped_folder() / "preludes/torch_device.cuh");
  }
  if (name == "cub/cub.cuh") return part_of_cub(outline);
  constexpr std::array host_only{"cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h", "cublas_v2.h",
                                 "cublasLt.h"};
  if (name == "cudaTypedefs.h") return "#include <cuda.h>\n";
  const bool is_real = is_library_header(name) || !in_toolkit(name).empty();
  return is_real && std::ranges::count(host_only, name) == 0 ? std::nullopt : std::optional("");
}

/// Those before any code, and before any directive but an include guard.
std::set<std::string> leading_libraries(std::string_view source, const Outline& outline) {
  const std::vector<Directive>& directives = outline.directives;
  const std::size_t first_code = outline.code.empty() ? source.size() : outline.code.front().offset;
  std::set<std::string> names;
  for (std::size_t i = 0; i < directives.size() && directives[i].offset() < first_code; ++i) {
    const Directive& directive = directives[i];
    if (const std::optional<Include> include = as_include(directive, source)) {
      if (is_library_header(include->name)) names.insert(include->name);
    } else if (i + 1 < directives.size() && defines_if_undefined(directive, directives[i + 1])) {
      if (directives[++i].tokens.size() > 3 || directive.subject() == "NDEBUG") break;
    } else if (directive.name() != "line" && directive.subject() != "once" && directive.subject() != "warpsmith") {
      break;
    }
  }
  return names;
}

}  // namespace

DeviceHeaders device_headers(std::string_view source, const Outline& outline) {
  DeviceHeaders result;
  NvrtcInput& start = result.start;
  start.source = "#include <warpsmith.cuh>\n";
  start.headers = {{"warpsmith.cuh", read_file(shipped_folder() / "preludes/device.cuh")},
                   {"stdint.h", prelude_part("stdint")},
                   {"stdlib.h", ""}};
  if (!in_toolkit("cuda/std/cstdint").empty()) start.headers.push_back({"cuda/std/cstdint", fixed_width_integers()});
  for (const std::string& name : leading_libraries(source, outline)) {
    start.source += fmt::format("#include <{}>\n", name);
    if (std::optional<std::string> text = stand_in(name, outline)) start.headers.push_back({name, std::move(*text)});
    result.start_is_slow = true;
  }
  for (const Include& include : includes_of(source)) {
    if (auto text = stand_in(include.name, outline)) result.others.push_back({include.name, std::move(*text)});
  }
  return result;
}

}  // namespace warpsmith
