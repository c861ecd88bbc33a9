#include "harness/emulator/observers/kernel_touches.hpp"

#include <fmt/core.h>

#include <cstring>
#include <span>

#include "harness/emulator/run/findings.hpp"

namespace warpsmith::emulator {
namespace {

Touch::Kind kind_of_touch(AccessKind kind, const Instruction& instruction, const std::byte* stored,
                          std::span<const std::byte> held) {
  using enum Touch::Kind;
  if (kind == AccessKind::load) return read;
  if (kind == AccessKind::atomic) return instruction.ordering.is_block_scoped ? write : update;
  return stored != nullptr && std::memcmp(stored, held.data(), held.size()) == 0 ? rewrite : write;
}

}  // namespace

bool conflicts(Touch::Kind earlier, Touch::Kind later) {
  using enum Touch::Kind;
  if (earlier == update || later == update) return earlier != later;
  return later == write || (earlier == write && later == read);
}

std::string deed(const Touch& touch) {
  using enum Touch::Kind;
  const char* verb = touch.kind == read ? "reads" : touch.kind == update ? "atomically updates" : "writes";
  return fmt::format("{} it{}", verb, at_line(touch.line));
}

void KernelTouches::access(const Warp& warp, const Access& access) {
  if (access.space != Space::global && access.space != Space::constant) return;
  const std::size_t bytes = access.instruction.bytes;
  Piece piece{warp, access.instruction};
  for (const unsigned lane : Lanes(access.lanes)) {
    const std::uint32_t offset = access.offsets[lane];
    const std::byte* stored = access.stored == nullptr ? nullptr : access.stored + lane * bytes;
    const Touch::Kind kind = kind_of_touch(access.kind, access.instruction, stored, {access.host + offset, bytes});
    const Address address = access.origin + offset;
    if (kind != piece.kind || address - piece.range.address > piece.range.bytes) {
      add(piece);
      piece.range = {address, 0};
      piece.kind = kind;
      piece.lane = lane;
    }
    piece.range.bytes = std::max(piece.range.bytes, address - piece.range.address + bytes);
  }
  add(piece);
}

void KernelTouches::transfer(const Warp& warp, const Stretch& stretch) {
  if (stretch.space != Space::global) return;
  const Touch::Kind kind =
      kind_of_touch(stretch.kind, stretch.instruction, stretch.stored, {stretch.host, stretch.bytes});
  add({warp, stretch.instruction, {stretch.start, stretch.bytes}, kind, stretch.lane});
}

void KernelTouches::add(const Piece& piece) const {
  if (piece.range.bytes > 0) take_(piece);
}

}  // namespace warpsmith::emulator
