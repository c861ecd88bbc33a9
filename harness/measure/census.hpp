#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/observers/address_map.hpp"

namespace warpsmith {

/// FLOPs that no code with the same method can do without.
struct DistinctFlops {
  double products = 0;         ///< Multiplications, with the additions fused to them.
  double matrix_products = 0;  ///< Those of them whose factors are both used again and again, as tensor cores need.
  double others = 0;
};

/// In elements.
struct ElementUse {
  double reads = 0;
  double distinct_reads = 0;
  double writes = 0;
  double distinct_writes = 0;
};

struct CensusResult {
  std::map<int, DistinctFlops> by_line;
  double flops_seen = 0;                      ///< With the repeats.
  std::map<std::string, ElementUse> tensors;  ///< By the allocation's name.
};

/// Counts the distinct work of a call. On random inputs, two operations with the same operands and result are one that
/// was done twice, so the values tell what a program recomputes without any analysis of its code.
class Census final : public emulator::Checker {
 public:
  [[nodiscard]] bool begin_launch(const emulator::Grid& grid) override;
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;
  void read(const Extent& from) override { note_copy(from, emulator::AccessKind::load); }
  void write(const Extent& to) override { note_copy(to, emulator::AccessKind::store); }
  void copy(const Copy& copy) override;

  [[nodiscard]] CensusResult finish();

 private:
  class Follower;

  struct Operation {
    int line = 0;
    std::size_t operands = 0;
    std::array<std::uint64_t, 3> values{};
    std::array<bool, 3> is_constant{};
    std::uint64_t result = 0;
    bool multiplies = false;

    [[nodiscard]] double flops() const { return operands == 3 ? 2 : 1; }
  };

  /// All that follows from one value and constants alone, such as the inside of `exp`.
  struct Function {
    int line = 0;
    double flops = 0;
  };

  /// A bit for each of 64 neighbouring elements.
  struct Elements {
    std::uint64_t read = 0;
    std::uint64_t written = 0;
  };

  void note_operation(const Operation& operation);
  [[nodiscard]] std::uint64_t only_root_of(const Operation& operation);
  void note_access(const Extent& range, emulator::AccessKind kind);
  void note_copy(const Extent& range, emulator::AccessKind kind);

  const emulator::Memory* memory_ = nullptr;
  std::vector<std::pair<Extent, emulator::AccessKind>> early_copies_;  ///< From before `memory_` is known.
  emulator::AddressMap<Elements> elements_;
  emulator::AddressMap<bool> operations_;
  emulator::AddressMap<std::uint64_t> roots_;  ///< For a result within a Function, its argument.
  emulator::AddressMap<Function> functions_;   ///< By argument.
  emulator::AddressMap<int> factor_uses_;
  std::vector<Operation> products_;
  CensusResult result_;
};

}  // namespace warpsmith
