#include "harness/emulator/run/warp.hpp"

#include <algorithm>
#include <cstring>

namespace warpsmith::emulator {

Dim3 place_of(std::uint64_t number, Dim3 extent) {
  const std::uint64_t row = number / extent.x;
  return {static_cast<std::uint32_t>(number % extent.x), static_cast<std::uint32_t>(row % extent.y),
          static_cast<std::uint32_t>(row / extent.y)};
}

std::uint64_t number_of(Dim3 place, Dim3 extent) {
  return (std::uint64_t{place.z} * extent.y + place.y) * extent.x + place.x;
}

std::uint32_t shared_bytes_of(const Grid& grid) {
  const std::uint32_t dynamic_bytes = grid.shape.dynamic_shared_bytes;
  return dynamic_bytes > 0 ? grid.kernel.shared[1].offset + dynamic_bytes : grid.kernel.static_shared_bytes;
}

const SharedVariable& shared_variable_at(const Kernel& kernel, Address offset) {
  const auto found = std::ranges::find_if(
      kernel.shared, [&](const SharedVariable& variable) { return offset - variable.offset < variable.bytes; });
  return found != kernel.shared.end() ? *found : kernel.shared[1];
}

int source_line(const Warp& warp, const Instruction& instruction) {
  const Kernel& kernel = warp.block->grid.kernel;
  int line = instruction.line;
  for (const Frame* frame = warp.frame; line == 0 && frame->caller != nullptr; frame = frame->caller) {
    line = kernel.code[kernel.segments[frame->call_segment].last].line;
  }
  return line;
}

void fill_with_garbage(std::byte* data, std::size_t bytes) {
  std::size_t done = 0;
  for (; done + sizeof garbage <= bytes; done += sizeof garbage) std::memcpy(data + done, &garbage, sizeof garbage);
  if (done < bytes) std::memcpy(data + done, &garbage, bytes % sizeof garbage);
}

}  // namespace warpsmith::emulator
