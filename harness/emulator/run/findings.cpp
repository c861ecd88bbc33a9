#include "harness/emulator/run/findings.hpp"

#include <fmt/core.h>

#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {
namespace {

std::string about_thread(const Warp& warp, unsigned lane, const std::string& what) {
  const Grid& grid = warp.block->grid;
  return fmt::format("kernel `{}` {}; block {}, thread {}", grid.name, what,
                     coordinates(warp.block->number, grid.shape.grid),
                     coordinates(thread_of(warp, lane), grid.shape.block));
}

}  // namespace

void fail(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict, const std::string& what) {
  throw Rejection(verdict, about_thread(warp, lane, what), source_line(warp, instruction));
}

void report(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict, const std::string& place,
            const std::string& what) {
  report(warp.block->grid.settings, {.verdict = verdict,
                                     .message = about_thread(warp, lane, what),
                                     .line = source_line(warp, instruction),
                                     .place = place});
}

void report(const Settings& settings, Finding finding) {
  if (settings.accepts && settings.accepts(finding)) return;
  Rejection rejection(finding.verdict, {});
  rejection.finding = std::move(finding);
  throw std::move(rejection);
}

std::string coordinates(std::uint64_t number, Dim3 extent) {
  const auto [x, y, z] = place_of(number, extent);
  return fmt::format("({},{},{})", x, y, z);
}

std::string at_line(int line) { return line != 0 ? fmt::format(" at line {}", line) : ""; }

std::string describe_global(const Memory& memory, Address address) {
  const Allocation& allocation = *memory.near(address);
  return fmt::format("{} {} of `{}`", allocation.element_bytes > 1 ? "element" : "byte",
                     offset_in_allocation(address) / allocation.element_bytes, allocation.name);
}

std::string describe_shared(const Kernel& kernel, Address offset) {
  const SharedVariable& variable = shared_variable_at(kernel, offset);
  return fmt::format("byte {} of {}", offset - variable.offset, variable.name);
}

std::string unquoted(const std::string& name) {
  const std::size_t open = name.find('`');
  return open == std::string::npos ? "" : name.substr(open + 1, name.rfind('`') - open - 1);
}

}  // namespace warpsmith::emulator
