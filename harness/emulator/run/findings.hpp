#pragma once

#include "harness/emulator/run/warp.hpp"

/// How the emulator and its checkers raise findings, and the phrases that those share.
namespace warpsmith::emulator {

/// Throws a Rejection that says "kernel `k` `what`; block (..), thread (..)".
[[noreturn]] void fail(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict,
                       const std::string& what);

/// As `fail`, about the tensor or variable named `place`, but returns if the settings accept the finding.
void report(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict, const std::string& place,
            const std::string& what);

/// Throws a Rejection, unless the settings accept the finding.
void report(const Settings& settings, Finding finding);

/// "(2,0,0)"
[[nodiscard]] std::string coordinates(std::uint64_t number, Dim3 extent);

/// " at line 12", or nothing for code in a header, which has no line.
[[nodiscard]] std::string at_line(int line);

/// "element 3 of `x`", for an address in an allocation.
[[nodiscard]] std::string describe_global(const Memory& memory, Address address);

/// "byte 12 of shared `tile`"
[[nodiscard]] std::string describe_shared(const Kernel& kernel, Address offset);

/// "tile", of "shared `tile`".
[[nodiscard]] std::string unquoted(const std::string& name);

}  // namespace warpsmith::emulator
