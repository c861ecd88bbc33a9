#include "harness/measure/machine_code.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/build.hpp"
#include "harness/compile/run_compiler.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/measure/waste.hpp"

namespace warpsmith {
namespace {

constexpr std::array<std::string_view, 9> sized_opcodes{"LDG", "STG", "LDS", "STS", "LDL", "STL", "LD", "ST", "LDGSTS"};
constexpr std::array<std::string_view, 5> unsized_opcodes{"LDSM", "UTMALDG", "UTMASTG", "UBLKCP", "STSM"};

/// "LDG.128" for "LDG.E.128.CONSTANT", "HMMA" for "HMMA.16816.F32", and nothing for what is not listed.
std::string listed_name(std::string_view opcode) {
  std::string base(opcode.substr(0, opcode.find('.')));
  if (base.ends_with("MMA") || std::ranges::count(unsized_opcodes, base) > 0) return base;
  if (std::ranges::count(sized_opcodes, base) == 0) return {};
  const std::string modifiers = std::string(opcode) + ".";
  for (const std::string bits : {"256", "128", "64", "16", "8"}) {
    for (const char* sign : {".", ".U", ".S"}) {
      if (contains(modifiers, sign + bits + ".")) return base + "." + bits;
    }
  }
  return base + ".32";
}

/// Of `/*01f0*/  @!P0 LDG.E R14, [R28.64] ;`. Empty for any other kind of line.
std::string_view opcode_in(std::string_view line) {
  if (!line.starts_with("/*") || !contains(line, "*/")) return {};
  line = trim(line.substr(line.find("*/") + 2));
  if (line.starts_with('@')) line = trim(line.substr(std::min(line.find(' '), line.size())));
  return line.substr(0, line.find_first_of(" ;"));
}

/// Of `//## File "kernel.cu", line 12 inlined at ...`; 0 in another file.
int own_line_in(std::string_view note) {
  constexpr std::string_view marker = "\", line ";
  const std::size_t at = note.find(marker);
  int line = 0;
  if (at != std::string_view::npos && note.substr(0, at).ends_with(compiled_file_name)) {
    std::from_chars(note.data() + at + marker.size(), note.data() + note.size(), line);
  }
  return line;
}

/// ptxas's spills are in the code, not in the counts, so a line's are weighed by what the rest of it costs.
void place_spills(Hotspot& spot, const DisassembledKernel& kernel, const std::vector<LineCost>& costs) {
  std::map<int, double> weights;
  for (const auto& [line, count] : kernel.spills_by_line) {
    const auto cost = std::ranges::find(costs, line, &LineCost::line);
    weights[line] = count * (1e-3 + (cost != costs.end() ? cost->share : 0));
  }
  place_on_lines(spot, weights);
}

void add_to_workload(WorkloadProfile& workload, const KernelInfo& info, const DisassembledKernel& disassembled) {
  for (KernelProfile& kernel : workload.kernels) {
    if (kernel.name == info.name) kernel.machine_code = disassembled.code;
  }
  for (Hotspot& spot : workload.hotspots) {
    if (spot.kernel == info.name && is_of_kind(spot, Waste::spills)) {
      place_spills(spot, disassembled, workload.line_costs);
    }
  }
}

/// A cubin is a candidate's making, so what reads it is confined as a compiler is.
Disassembly disassemble(const Path& nvdisasm, const std::string& cubin) {
  const TemporaryFolder folder;
  write_file(folder.path() / "kernel.cubin", cubin);
  const Path program = std::filesystem::canonical(nvdisasm);
  const ProcessResult result = run_compiler({folder.path(), {program, "-c", "-gi", "kernel.cubin"}, {program}});
  if (result.status != 0) throw EnvironmentError(std::string(trim(result.errors)));
  return parse_disassembly(result.output);
}

}  // namespace

std::optional<Path> find_nvdisasm() {
  for (const Path& root : toolkit().roots) {
    if (std::optional<Path> program = find_program(root / "bin/nvdisasm")) return program;
  }
  return find_program("nvdisasm");
}

Disassembly parse_disassembly(std::string_view text) {
  // Newer versions mark spills. In older ones they look like any other use of local memory.
  const bool marks_spills = contains(text, "SpillRefill");
  Disassembly kernels;
  DisassembledKernel* kernel = nullptr;
  int source_line = 0;
  bool is_placed = false;
  for (const std::string_view raw : split_lines(text)) {
    const std::string_view line = trim(raw);
    if (line.starts_with(".text.") && line.ends_with(':')) {
      kernel = &kernels[std::string(line.substr(6, line.size() - 7))];
    } else if (line.starts_with("//## File") && !is_placed) {
      // The innermost place comes first.
      source_line = own_line_in(line);
      is_placed = source_line > 0;
    }
    const std::string_view opcode = opcode_in(line);
    if (kernel == nullptr || opcode.empty() || opcode == "NOP") continue;
    is_placed = false;
    ++kernel->code.instructions;
    if (const std::string name = listed_name(opcode); !name.empty()) add_to(kernel->code.opcodes, name, 1);
    const bool is_local = opcode.starts_with("LDL") || opcode.starts_with("STL");
    if (marks_spills ? contains(line, "SpillRefill") : is_local) ++kernel->spills_by_line[source_line];
  }
  for (auto& [symbol, each] : kernels) std::ranges::sort(each.code.opcodes);
  return kernels;
}

void add_machine_code(Evaluation& evaluation, const DeviceCode& code) {
  const std::optional<Path> nvdisasm = find_nvdisasm();
  if (!nvdisasm) return;
  Disassembly disassembly;
  try {
    disassembly = disassemble(*nvdisasm, code.cubin);
  } catch (const std::exception& error) {
    evaluation.warnings.push_back("The SASS was not read, since " + nvdisasm->string() + " failed: " + error.what());
  }
  for (const KernelInfo& info : code.kernels) {
    const auto found = disassembly.find(info.symbol);
    if (found == disassembly.end()) continue;
    for (std::vector<WorkloadProfile>* list : {&evaluation.workloads, &evaluation.sampled_workloads}) {
      for (WorkloadProfile& workload : *list) add_to_workload(workload, info, found->second);
    }
  }
}

}  // namespace warpsmith
