#pragma once

#include "harness/emulator/observers/shadow/step.hpp"
#include "harness/emulator/observers/shadow/tracker.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator::shadow {

/// One of the floats in a register.
struct Number {
  Operand row;
  FloatFormat format = FloatFormat::f32;
  unsigned element = 0;

  [[nodiscard]] unsigned bytes() const;
  [[nodiscard]] unsigned top_byte() const { return (element + 1) * bytes() - 1; }

  /// Of a register that held these bits.
  [[nodiscard]] double value_in(std::uint64_t bits) const;
};

/// Follows shadows through the registers, the local and the shared memory of one block at a time.
class Follower final : public ValueFollower {
 public:
  Follower(const Grid& grid, Tracker& tracker);

  [[nodiscard]] static Follower& of(const Block& block) { return static_cast<Follower&>(*block.follower); }

  // In follower.cpp: what only moves bits between registers.
  void begin_block(const Block& block) override;
  void run(Warp& warp, const Instruction& instruction, Mask lanes) override;
  void end_segment(Warp& warp, const Segment& segment, Mask lanes) override;
  void open_frame(Warp& warp) override;
  void before_fault(const Finding& /*finding*/) override {}
  void copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) override;

  // In arithmetic.cpp.
  void take_step(Warp& warp, const Instruction& instruction, Mask lanes);

  // In accesses.cpp.
  void access(const Warp& warp, const Access& access) override;
  void copy_local(const Warp& warp, Mask lanes, Slot from, std::uint32_t to) override;
  void fill_local(const Warp& warp, Mask lanes, Slot to) override;
  void copy(const Warp& warp, const Instruction& instruction, unsigned lane, Place to, Place from, std::uint32_t bytes,
            bool combines) override;
  void fill(Place to, std::uint32_t bytes) override;
  [[nodiscard]] bool follows_shared(std::uint32_t offset, std::uint32_t bytes) const override;
  void fetch(const Warp& warp, const Instruction& instruction, RegisterPart to, std::uint32_t offset) override;
  void load_outside(const Warp& warp, const Instruction& instruction, unsigned lane, std::uint32_t inside,
                    const std::string& place) override;

 private:
  struct WarpCells {
    std::vector<std::pair<const Frame*, std::unique_ptr<RegisterCells>>> frames;
    MemoryCells local;  ///< The lanes' words take turns, so that a stack can grow.
  };

  /// A cell on its way to a byte of a result.
  struct Move {
    std::uint8_t result = 0;
    std::uint8_t byte = 0;
    std::uint8_t lane = 0;
    Cell cell;
  };

  /// What one lane's atomic is about to change.
  struct Update {
    MemoryCells* cells = nullptr;
    std::uint64_t offset = 0;
    const std::byte* host = nullptr;
    std::array<std::byte, 16> old{};
  };

  /// What it brings.
  struct Offer {
    std::array<std::uint64_t, 4> bits{};
    std::uint64_t expected = 0;  ///< By a compare-and-swap.
  };

  /// Makes the cells of the warp's running function the current ones.
  void enter(const Warp& warp);

  /// Null for an operand that can have none.
  [[nodiscard]] RegisterCells* cells_of(Operand operand) {
    if (bytes_in(operand.width) == 0) return nullptr;
    return operand.bank == Bank::registers ? registers_ : operand.bank == Bank::exchange ? &exchange_ : nullptr;
  }

  [[nodiscard]] Mask held(Operand operand, unsigned byte) {
    RegisterCells* cells = cells_of(operand);
    return cells != nullptr ? cells->held(operand, byte) : 0;
  }

  [[nodiscard]] Mask held(Operand operand);
  void clear(Operand operand, Mask lanes);
  void clear_results(const Instruction& instruction, Mask lanes);
  void copy_cells(Operand from, Operand to, Mask lanes);
  void trace_bits(Warp& warp, const Instruction& instruction, Mask lanes);
  void trace_halves(Warp& warp, const Instruction& instruction, Mask lanes);
  void finish_moves(Warp& warp, const Instruction& instruction, Mask lanes);

  [[nodiscard]] static Values real_values(const Warp& warp, const Number& number);
  void read(const Warp& warp, const Number& number, Mask lanes, int line, Values& exact);
  void write(const Warp& warp, const Number& number, Mask lanes, const Values& exact);
  [[nodiscard]] bool rounds_on_purpose(const Warp& warp, const Instruction& instruction, Mask lanes) const;
  [[nodiscard]] Values compute(const Warp& warp, const Instruction& instruction, unsigned element, Mask lanes);
  void multiply(Warp& warp, const Instruction& instruction);

  [[nodiscard]] std::pair<MemoryCells*, std::uint64_t> cells_at(Place place);
  void run_atomic(Warp& warp, const Instruction& instruction, Mask lanes);
  void follow_update(const Warp& warp, const Instruction& instruction, unsigned lane, const Offer& offer,
                     std::span<const Values> operands);

  const Grid& grid_;
  Tracker& tracker_;
  std::vector<WarpCells> warps_;
  MemoryCells shared_;
  RegisterCells exchange_;
  RegisterCells* registers_ = nullptr;
  const Frame* frame_ = nullptr;  ///< Whose they are.
  std::vector<Move> moves_;
  std::optional<Update> update_;
};

}  // namespace warpsmith::emulator::shadow
