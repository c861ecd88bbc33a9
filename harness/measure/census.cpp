#include "harness/measure/census.hpp"

#include "harness/base/random.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith {
namespace {

using emulator::AccessKind;
using emulator::Mask;
using emulator::Warp;

/// A maths function takes fewer than this even in fp64, and special units or a table can do it for less than that.
constexpr double longest_maths_function = 128;
constexpr double flops_of_maths_function = 2;

constexpr int least_matrix_reuse = 3;

/// Without its sign, which costs nothing to change, and never 0, which an AddressMap cannot hold.
std::uint64_t magnitude_key(const Warp& warp, emulator::Operand operand, unsigned lane) {
  const int sign = operand.width == emulator::Width::wide ? 63 : 31;
  return warp.value(operand, lane) | std::uint64_t{1} << sign;
}

/// 0 unless it is float arithmetic. Of 16-bit arithmetic only the fused kind can be told from a conversion.
std::size_t float_operands(const emulator::Instruction& instruction) {
  const auto count = static_cast<std::size_t>(std::ranges::count_if(instruction.in, &emulator::Operand::exists));
  if (instruction.flow == emulator::Flow::floats) return count <= 3 ? count : 0;
  return instruction.flow == emulator::Flow::numbers && count == 3 ? count : 0;
}

}  // namespace

class Census::Follower final : public emulator::ValueFollower {
 public:
  explicit Follower(Census& census) : census_(census) {}

  void open_frame(Warp& warp) override { warp.followed_rows = ~emulator::hazard_row; }

  void run(Warp& warp, const emulator::Instruction& instruction, Mask lanes) override {
    const std::size_t operands = float_operands(instruction);
    if (operands == 0) return instruction.run(warp, instruction, lanes);
    const bool multiplies = operands == 3 || instruction.fusion == emulator::Fusion::product;
    emulator::PerLane<Operation> operations;
    for (const unsigned lane : emulator::Lanes(lanes)) {
      operations[lane] = {.line = instruction.line, .operands = operands, .multiplies = multiplies};
      for (std::size_t i = 0; i < operands; ++i) {
        operations[lane].values.at(i) = magnitude_key(warp, instruction.in.at(i), lane);
        operations[lane].is_constant.at(i) = !instruction.in.at(i).is_register();
      }
    }
    instruction.run(warp, instruction, lanes);
    for (const unsigned lane : emulator::Lanes(lanes)) {
      operations[lane].result = magnitude_key(warp, instruction.out[0], lane);
      census_.note_operation(operations[lane]);
    }
  }

  void access(const Warp& /*warp*/, const emulator::Access& access) override {
    if (access.space != emulator::Space::global) return;
    for (const unsigned lane : emulator::Lanes(access.lanes)) {
      census_.note_access({access.origin + access.offsets[lane], access.instruction.bytes}, access.kind);
    }
  }

  void transfer(const Warp& /*warp*/, const emulator::Stretch& stretch) override {
    if (stretch.space == emulator::Space::global) census_.note_access({stretch.start, stretch.bytes}, stretch.kind);
  }

  // It keeps nothing beside the values, so their moves are of no interest.
  void end_segment(Warp&, const emulator::Segment&, Mask) override {}
  void before_fault(const Finding&) override {}
  void copy_lanes(const Warp&, emulator::Operand, emulator::Operand, Mask) override {}
  void copy_local(const Warp&, Mask, emulator::Slot, std::uint32_t) override {}
  void fill_local(const Warp&, Mask, emulator::Slot) override {}
  void copy(const Warp&, const emulator::Instruction&, unsigned, emulator::Place, emulator::Place, std::uint32_t,
            bool) override {}
  void fill(emulator::Place, std::uint32_t) override {}
  [[nodiscard]] bool follows_shared(std::uint32_t, std::uint32_t) const override { return false; }
  void fetch(const Warp&, const emulator::Instruction&, emulator::RegisterPart, std::uint32_t) override {}
  void load_outside(const Warp&, const emulator::Instruction&, unsigned, std::uint32_t, const std::string&) override {}

 private:
  Census& census_;
};

bool Census::begin_launch(const emulator::Grid& grid) {
  memory_ = &grid.memory;
  for (const auto& [range, kind] : std::exchange(early_copies_, {})) note_access(range, kind);
  return true;
}

std::unique_ptr<emulator::Observer> Census::make_observer() { return std::make_unique<Follower>(*this); }

void Census::copy(const Copy& copy) {
  read({copy.from, copy.to.bytes});
  write(copy.to);
}

void Census::note_copy(const Extent& range, AccessKind kind) {
  if (memory_ != nullptr) return note_access(range, kind);
  early_copies_.emplace_back(range, kind);
}

void Census::note_access(const Extent& range, AccessKind kind) {
  const emulator::Allocation* allocation = memory_->near(range.address);
  if (allocation == nullptr) return;
  ElementUse& use = result_.tensors[allocation->name];
  const std::size_t width = allocation->element_bytes;
  const auto mark = [](std::uint64_t& bits, std::uint64_t bit, double& all, double& distinct) {
    ++all;
    distinct += (std::exchange(bits, bits | bit) & bit) == 0 ? 1 : 0;
  };
  for (Address address = range.address; address < range.address + range.bytes; address += width) {
    const Address group_bytes = 64 * width;
    Elements& group = elements_[address - address % group_bytes];
    const std::uint64_t bit = std::uint64_t{1} << (address % group_bytes / width);
    if (kind != AccessKind::store) mark(group.read, bit, use.reads, use.distinct_reads);
    if (kind != AccessKind::load) mark(group.written, bit, use.writes, use.distinct_writes);
  }
}

/// The one value from which all of its operands follow, or 0.
std::uint64_t Census::only_root_of(const Operation& operation) {
  std::uint64_t only = 0;
  for (std::size_t i = 0; i < operation.operands; ++i) {
    if (operation.is_constant.at(i)) continue;
    const std::uint64_t* known = roots_.find(operation.values.at(i));
    const std::uint64_t root = known != nullptr ? *known : operation.values.at(i);
    if (only != 0 && root != only) return 0;
    only = root;
  }
  return only;
}

void Census::note_operation(const Operation& operation) {
  // A maximum, a negation, a product with 0 or 1 and a sum with 0 only pass an operand on.
  if (std::ranges::count(operation.values, operation.result) > 0) return;
  result_.flops_seen += operation.flops();

  // A sum of the operands' hashes, since their order does not matter.
  std::uint64_t identity = Random(~operation.result).bits();
  for (const std::uint64_t value : operation.values) identity += Random(value).bits();
  const bool is_new = !std::exchange(operations_[identity | 1], true);

  if (const std::uint64_t root = only_root_of(operation); root != 0) {
    roots_[operation.result] = root;
    Function& function = functions_[root];
    function = {operation.line, function.flops + (is_new ? operation.flops() : 0)};
  } else if (is_new && operation.multiplies) {
    ++factor_uses_[operation.values[0]];
    ++factor_uses_[operation.values[1]];
    products_.push_back(operation);
  } else if (is_new) {
    result_.by_line[operation.line].others += operation.flops();
  }
}

CensusResult Census::finish() {
  functions_.for_each([&](std::uint64_t /*argument*/, const Function& function) {
    result_.by_line[function.line].others +=
        function.flops > longest_maths_function ? function.flops : std::min(function.flops, flops_of_maths_function);
  });
  for (const Operation& product : products_) {
    DistinctFlops& line = result_.by_line[product.line];
    const int reuse = std::min(factor_uses_[product.values[0]], factor_uses_[product.values[1]]);
    line.products += product.flops();
    line.matrix_products += reuse >= least_matrix_reuse ? product.flops() : 0;
  }
  return std::move(result_);
}

}  // namespace warpsmith
