#pragma once

#include <cstring>
#include <utility>

#include "harness/emulator/run/warp.hpp"

namespace warpsmith::emulator {

/// Runs an instruction on copies of its operands, to learn where their bits go with no knowledge of what it does.
class Rehearsal {
 public:
  Rehearsal(Warp& warp, const Instruction& instruction) : warp_(warp), copy_(instruction) {
    std::size_t used = 0;
    const auto place = [&](Operand& operand) {
      const Operand own = make_operand(Bank::exchange, operand.width, used++ * storage_bytes(Width::wide));
      if (operand.exists()) std::memcpy(bytes(own), warp.row<std::byte>(operand), storage_bytes(operand.width));
      operand = own;
    };
    std::ranges::for_each(copy_.in, place);
    std::ranges::for_each(copy_.out, place);
  }

  [[nodiscard]] std::uint8_t* source(std::size_t i) { return bytes(copy_.in.at(i)); }
  [[nodiscard]] std::uint8_t* result(std::size_t i) { return bytes(copy_.out.at(i)); }

  void run(Mask lanes) {
    std::byte*& bank = warp_.banks[static_cast<std::size_t>(Bank::exchange)];
    std::byte* const own = std::exchange(bank, reinterpret_cast<std::byte*>(rows_.data()));
    copy_.run(warp_, copy_, lanes);
    bank = own;
  }

 private:
  [[nodiscard]] std::uint8_t* bytes(Operand operand) {
    return reinterpret_cast<std::uint8_t*>(rows_.data()) + operand.offset;
  }

  Warp& warp_;
  Instruction copy_;
  std::array<Row, exchange_rows> rows_;  ///< Filled as far as it is used.
};

}  // namespace warpsmith::emulator
