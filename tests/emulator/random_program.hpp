#pragma once

#include <cstdint>
#include <string>

namespace warpsmith::emulator {

/// The body of a function from the `u64`s a, b and c to a `u64`, with no undefined behaviour. It has variables and a
/// local array of every scalar type, branches, loops and calls. It needs the prelude of differential_test.cpp.
[[nodiscard]] std::string random_program(std::uint64_t seed);

}  // namespace warpsmith::emulator
