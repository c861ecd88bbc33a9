#include "harness/compile/toolchain_version.hpp"

#include "harness/base/process.hpp"
#include "harness/compile/nvrtc.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {

std::string toolchain_version_in(std::string_view text) {
  constexpr std::string_view lead = ", V";
  const std::size_t at = text.find(lead, text.find("Cuda compilation tools"));
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + lead.size());
  return std::string(text.substr(0, text.find_first_not_of("0123456789.")));
}

std::string toolchain_version(Way way) {
  return toolchain_version_in(way == Way::fast ? run_nvrtc({}).ptx
                                               : run_process({{toolkit().nvcc, "--version"}}).output);
}

}  // namespace warpsmith
