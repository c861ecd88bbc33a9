#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace warpsmith {

/// A variable of the host or the device that a call reads, and that only code beyond the call sets.
struct UnsetGlobal {
  std::string name;
  std::string setter;    ///< A function that sets it; empty if that is in another file.
  bool is_zero = false;  ///< The call would compute with a zero that nobody chose.
};

/// `source` has its headers inlined; `host_code` is the task's.
[[nodiscard]] std::vector<UnsetGlobal> unset_globals(std::string_view source, std::string_view host_code);

}  // namespace warpsmith
