#pragma once

#include <map>
#include <optional>
#include <string_view>

#include "harness/base/files.hpp"
#include "harness/compile/program.hpp"
#include "harness/evaluation.hpp"

namespace warpsmith {

struct DisassembledKernel {
  MachineCode code;
  std::map<int, int> spills_by_line;  ///< Instructions.
};

/// By the kernel's symbol.
using Disassembly = std::map<std::string, DisassembledKernel>;

/// In the toolkit, or on PATH.
[[nodiscard]] std::optional<Path> find_nvdisasm();

/// Reads what `nvdisasm -c -gi` prints.
[[nodiscard]] Disassembly parse_disassembly(std::string_view text);

/// Gives each kernel its machine code, and its spills their lines. Does nothing without nvdisasm, and warns if it
/// fails.
void add_machine_code(Evaluation& evaluation, const DeviceCode& code);

}  // namespace warpsmith
