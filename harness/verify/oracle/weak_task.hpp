#pragma once

#include "harness/verify/oracle/oracle.hpp"

namespace warpsmith {

/// What is wrong with a task that accepts zeros, a constant, a copy of an input or the answer for other values, and
/// what to change. Empty if it rejects them all, or says that it need not.
[[nodiscard]] std::optional<std::string> find_weakness(const Task& task, Budget& budget, Oracle& host_oracle,
                                                       std::uint64_t seed);

}  // namespace warpsmith
