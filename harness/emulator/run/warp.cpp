#include "harness/emulator/run/warp.hpp"

#include <fmt/core.h>

#include <cstring>

#include "harness/emulator/emulator.hpp"

namespace warpsmith::emulator {

Dim3 place_of(std::uint64_t number, Dim3 extent) {
  const std::uint64_t row = number / extent.x;
  return {static_cast<std::uint32_t>(number % extent.x), static_cast<std::uint32_t>(row % extent.y),
          static_cast<std::uint32_t>(row / extent.y)};
}

std::uint64_t number_of(Dim3 place, Dim3 extent) {
  return (std::uint64_t{place.z} * extent.y + place.y) * extent.x + place.x;
}

std::string coordinates(std::uint64_t number, Dim3 extent) {
  const auto [x, y, z] = place_of(number, extent);
  return fmt::format("({},{},{})", x, y, z);
}

int source_line(const Warp& warp, const Instruction& instruction) {
  const Kernel& kernel = warp.block->grid.kernel;
  int line = instruction.line;
  for (const Frame* frame = warp.frame; line == 0 && frame->caller != nullptr; frame = frame->caller) {
    line = kernel.code[kernel.segments[frame->call_segment].last].line;
  }
  return line;
}

void fail(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict, const std::string& what) {
  const Grid& grid = warp.block->grid;
  throw Rejection(verdict,
                  fmt::format("kernel `{}` {}; block {}, thread {}", grid.name, what,
                              coordinates(warp.block->number, grid.shape.grid),
                              coordinates(warp.index * warp_size + lane, grid.shape.block)),
                  source_line(warp, instruction));
}

void report(const Warp& warp, const Instruction& instruction, unsigned lane, Verdict verdict, const std::string& place,
            const std::string& what) {
  try {
    fail(warp, instruction, lane, verdict, what);
  } catch (Rejection& rejection) {
    rejection.finding.place = place;
    report(warp.block->grid, rejection.finding);
  }
}

void report(const Grid& grid, const Finding& finding) {
  if (grid.settings.accepts && grid.settings.accepts(finding)) return;
  Rejection rejection(finding.verdict, finding.message);
  rejection.finding = finding;
  throw Rejection(rejection);
}

void fill_with_garbage(std::byte* data, std::size_t bytes) {
  std::size_t done = 0;
  for (; done + sizeof garbage <= bytes; done += sizeof garbage) std::memcpy(data + done, &garbage, sizeof garbage);
  if (done < bytes) std::memcpy(data + done, &garbage, bytes % sizeof garbage);
}

}  // namespace warpsmith::emulator
