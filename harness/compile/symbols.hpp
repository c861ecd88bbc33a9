#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/compile/program.hpp"

namespace warpsmith {

/// A symbol as source code names it, with its template arguments but no return type or parameters.
[[nodiscard]] std::string source_name(const std::string& symbol);

/// `scale` for `ops::scale<float, 4>`.
[[nodiscard]] std::string_view base_name(std::string_view source_name);

struct ExecutableSymbol {
  HostHandle handle;
  bool is_function = false;
};

/// The functions and variables in an executable's bytes whose symbols hold one of `parts`.
[[nodiscard]] std::vector<ExecutableSymbol> executable_symbols(std::string_view image,
                                                               const std::vector<std::string>& parts);

/// Each kernel's parameters from the PTX, and its resources from ptxas's verbose log.
[[nodiscard]] DeviceCode describe_device_code(std::string ptx, std::string cubin, std::string_view ptxas_log);

}  // namespace warpsmith
