#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/base/launch_shape.hpp"
#include "harness/emulator/lanes.hpp"

/// A kernel, decoded: all that is known before it runs.
namespace warpsmith::emulator {

struct Warp;
struct Instruction;  // NOLINT(bugprone-tagged-union-member-count)
struct Access;
struct Block;
struct LoweredCode;

namespace ptx {
struct Statement;
}  // namespace ptx

/// 32 lanes of 32 bits. A 64-bit value takes two rows.
struct alignas(64) Row {
  PerLane<std::uint32_t> words;
};

/// Narrower values live in a word, whose upper bits mean nothing. A predicate is one Mask.
enum class Width : std::uint8_t { none, predicate, word, wide };

[[nodiscard]] constexpr std::uint32_t storage_bytes(Width width) {
  return width == Width::predicate ? sizeof(Mask) : width == Width::word ? sizeof(Row) : 2 * sizeof(Row);
}

/// Every operand is a row in one of these, so that no instruction asks what kind of operand it has.
enum class Bank : std::uint8_t {
  registers,  ///< Of the running function.
  launch,     ///< Literals, parameters and the launch's shape.
  warp,       ///< ThreadRows.
  block,      ///< BlockRows.
  exchange,   ///< Where lanes that meet from different instructions put their operands.
};
inline constexpr std::size_t bank_count = 5;

enum class ThreadRow : std::uint8_t { x, y, z, warp, count };
enum class BlockRow : std::uint8_t {
  // clang-format off
  x, y, z, sm, cluster_x, cluster_y, cluster_z, x_in_cluster, y_in_cluster, z_in_cluster, rank, count,
  // clang-format on
};

struct Operand {
  static constexpr std::uint32_t largest_offset = (1U << 27) - 1;

  Bank bank = Bank::registers;
  Width width = Width::none;
  std::uint32_t offset = 0;  ///< In bytes. Until registers are placed, a register's number.

  bool operator==(const Operand&) const = default;
  [[nodiscard]] bool exists() const { return width != Width::none; }
  [[nodiscard]] bool is_register() const { return exists() && bank == Bank::registers; }
};

/// Those before the first that does not exist.
[[nodiscard]] inline std::span<const Operand> existing(std::span<const Operand> operands) {
  return {operands.begin(), std::ranges::find(operands, Width::none, &Operand::width)};
}

[[nodiscard]] inline Operand make_operand(Bank bank, Width width, std::size_t offset) {
  return {bank, width, static_cast<std::uint32_t>(offset)};
}

enum class Space : std::uint8_t {
  generic,
  global,
  shared,
  local,
  constant,
  parameter,  ///< Of the kernel.
  frame,      ///< The arguments and results of calls, kept in local memory.
};

/// How an access takes part in synchronisation.
struct Ordering {
  bool is_strong : 1 = false;  ///< Atomic, volatile, or with a scope.
  bool is_volatile : 1 = false;
  bool is_atomic : 1 = false;
  bool compares : 1 = false;  ///< A compare-and-swap.
  bool acquires : 1 = false;
  bool releases : 1 = false;
  bool is_block_scoped : 1 = false;
  bool is_tested : 1 = false;  ///< What it reads is compared, so it may be a flag.
};

/// Runs an instruction for some lanes, at least one.
using Handler = void (*)(Warp&, const Instruction&, Mask);

/// Checks the addresses of `access.lanes` and finds them on the host. Narrows the lanes to those of one allocation.
using Locator = void (*)(Warp&, Access&);

enum class Flow : std::uint8_t;  // In flow.hpp.

/// The part that a float instruction with no rounding modifier can play in an fma.
enum class Fusion : std::uint8_t { none, product, sum, difference };

struct Instruction {  // NOLINT(bugprone-tagged-union-member-count): `flow` is no tag.
  Handler run = nullptr;
  std::uint64_t rows = 0;  ///< Sums up its registers, to be tested against Warp::followed_rows.
  std::array<Operand, 4> out;
  std::array<Operand, 5> in;
  int line = 0;
  std::uint32_t more = 0;       ///< Its further operands, in Kernel::operand_lists.
  std::uint64_t immediate = 0;  ///< An address's displacement, or what else the handler needs.
  union {
    Locator locate = nullptr;
    Handler inner;  ///< For a handler that wraps another.
  };
  std::uint16_t spread = 0;  ///< Shared by the accesses through one register.
  std::uint8_t bytes = 0;    ///< That a lane accesses.
  Ordering ordering;
  bool polls = false;         ///< A loop may be waiting for this value to change.
  bool keeps_spread = false;  ///< Its address register has not changed since an earlier access in its segment.
  bool is_copy = false;       ///< Of in[0] to out[0].
  Flow flow{};                ///< How its results follow from its sources.
  bool is_read_only = false;  ///< A load through the cache that stores do not keep up to date.
  bool reads_data = false;    ///< A relaxed atomic that stands for a load, and whose result decides nothing.
  Fusion fusion = Fusion::none;
  bool flushes = false;  ///< `.ftz`, if it has a Fusion.
};

inline constexpr std::size_t most_sources = std::tuple_size_v<decltype(Instruction::in)>;
inline constexpr std::size_t most_results = std::tuple_size_v<decltype(Instruction::out)>;
/// Of Bank::exchange, where each operand has room for a wide value.
inline constexpr std::size_t exchange_rows = 2 * (most_sources + most_results);

/// The operands for which an Instruction has no room, such as the registers of a matrix.
struct OperandList {
  std::vector<Operand> out;
  std::vector<Operand> in;
};

/// What tensor cores multiply, as far as their rate depends on it.
enum class TensorType : std::uint8_t { fp16, tf32, fp8, int8, int4, bit, fp64 };

/// What one PTX instruction costs a GPU.
struct Cost {
  std::uint8_t fp32 = 0;
  std::uint8_t fp64 = 0;
  std::uint8_t fp16 = 0;
  std::uint8_t integer = 0;
  std::uint8_t special = 0;
  std::uint8_t shuffle = 0;
  std::uint8_t flops = 0;
  std::uint16_t tensor_flops = 0;  ///< For each lane, as are the others.
  TensorType tensor_type = TensorType::fp16;
  std::uint8_t operand_wavefronts = 0;  ///< Of shared memory, for operands that tensor cores read from there.
  std::uint8_t latency = 0;
  bool is_folded = false;  ///< ptxas makes it part of another instruction.
  bool adds_floats = false;
  bool is_barrier = false;
  bool waits_for_global = false;
  bool follows_stores = false;  ///< Cannot be moved above an earlier store to global memory.
  bool stores_global = false;
};

/// One PTX instruction, for the counters.
struct Charge {
  Cost cost;
  int line = 0;
  std::uint32_t issued_in = 0;  ///< A segment.
  std::uint32_t runs_in = 0;    ///< Another segment only if the instruction has a guard.
  std::uint32_t first = 0;      ///< Its decoded instructions.
  std::uint32_t end = 0;
  const ptx::Statement* statement = nullptr;  ///< In the module, which outlives the kernel.
};

struct Edge {
  std::uint32_t to = 0;    ///< A segment.
  std::uint32_t rank = 0;  ///< Of a warp's divergent lanes, those whose last edge has the lowest rank run first.
  bool is_backward = false;
};

/// What the last instruction of a segment does.
enum class Ending : std::uint8_t {
  jump,        ///< To `next`.
  branch,      ///< To `taken` where in[0] holds, else to `next`.
  table,       ///< To table[in[0]].
  call,        ///< Kernel::calls[immediate], through in[0] if it exists.
  leave,       ///< Returns from a function.
  exit,        ///< Ends the thread.
  collective,  ///< Waits for the lanes that in[0] names, then runs.
  barrier,     ///< Of kind `immediate`: number in[0], for in[1] threads, reducing in[2].
};

enum class BarrierKind : std::uint8_t { sync, arrive, count, all, any };

/// Instructions that a group of lanes runs through without stopping or splitting.
struct Segment {
  std::uint32_t first = 0;
  std::uint32_t last = 0;  ///< The instruction that `ending` is about.
  Ending ending = Ending::jump;
  bool is_guard = false;    ///< A branch that stands for `@p`.
  bool is_aligned = false;  ///< A barrier that all threads must reach at this very instruction.
  std::uint32_t instructions = 0;
  std::uint32_t flops = 0;
  std::uint32_t float_additions = 0;
  Edge next;
  Edge taken;
  std::vector<Edge> table;

  template <class Self, class Visit>
  static void for_each_edge(Self& segment, Visit visit) {
    if (segment.ending == Ending::branch) visit(segment.taken);
    for (auto& edge : segment.table) visit(edge);
    const bool goes_on =
        segment.ending != Ending::table && segment.ending != Ending::leave && segment.ending != Ending::exit;
    if (goes_on) visit(segment.next);
  }
};

/// A place in a function's local memory, or among a kernel's parameters.
struct Slot {
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
};

/// In bytes: a GPU's limit on the local memory of a thread, where its registers spill too.
inline constexpr std::uint32_t largest_stack = 512 * 1024;

struct Function {
  std::uint32_t first_segment = 0;
  std::uint32_t end_segment = 0;  ///< 0 for a function that the kernel cannot reach.
  std::uint32_t register_rows = 0;
  std::uint32_t local_bytes = 0;
  std::uint32_t local_alignment = 16;
  std::vector<Slot> parameters;
  std::vector<Slot> results;
  std::vector<Slot> arrays;              ///< Its local arrays, each with bounds of its own.
  std::uint32_t first_array = 0;         ///< The number of arrays[0] in the kernel.
  std::vector<Operand> unset_registers;  ///< May be read before they are written.
};

struct Call {
  std::size_t callee = 0;
  std::vector<Slot> arguments;
  std::vector<Slot> results;
};

// A shared address is a variable's number in its upper bits, and the offset in the block's memory in its lower ones.
// So each variable has its own bounds, while banks and alignment are those of the packed layout.
// Above the number stands 0 for the thread's own block, or else the rank in the cluster plus one.
inline constexpr int shared_slot_bits = 20;
inline constexpr int shared_rank_shift = 27;

struct SharedVariable {
  std::string name;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  bool is_reserved = false;  ///< The scratch of cooperative groups, which is not the kernel's to initialise.
};

/// A row of the launch bank that each launch fills.
struct LaunchValue {
  Operand row;
  Slot slot;  ///< In the parameters, or in the values of run/launch_values.hpp.
  bool is_parameter = false;
  bool is_signed = false;
};

struct Kernel {
  std::vector<Instruction> code;
  std::vector<OperandList> operand_lists{1};  ///< Number 0 is empty.
  std::vector<Segment> segments;
  std::vector<Charge> charges;
  std::vector<Function> functions;  ///< As numbered in the module.
  std::vector<Call> calls;
  std::size_t entry = 0;
  std::size_t spread_count = 0;
  bool uses_avx2 = false;
  mutable std::shared_ptr<const LoweredCode> lowered_code;  ///< Worked out when a launch is first counted.

  std::vector<Row> launch_bank;
  std::vector<LaunchValue> launch_values;
  std::vector<Slot> parameters;
  std::uint32_t parameter_bytes = 0;

  /// Number 0 is unused, so that null is out of bounds. Number 1 is dynamic shared memory.
  std::vector<SharedVariable> shared{{}, {"dynamic shared memory"}};
  std::uint32_t static_shared_bytes = 0;

  Dim3 cluster;                ///< What __cluster_dims__ demands.
  Address grid_workspace = 0;  ///< Where a grid sync counts its blocks; 0 if the kernel has none.
  bool has_signals = false;    ///< It has an mbarrier or a cluster barrier.
  bool has_copies = false;     ///< It has cp.async or bulk copies.

  /// Its outcome may depend on the order of its blocks, so they all run on one host thread.
  bool is_order_sensitive = false;
  bool synchronises_through_memory = false;  ///< It has a fence, an acquire or a release.

  std::uint32_t smallest_shared_store = 0;  ///< In bytes; 0 if there is none.
  std::uint32_t smallest_global_store = 0;
  std::vector<Operand> store_bases;      ///< The launch rows from which its global stores take their addresses.
  bool stores_anywhere = false;          ///< Some store takes its address from elsewhere.
  std::vector<Operand> read_only_bases;  ///< As `store_bases`, for the loads that are `is_read_only`.

  /// What a wide row of the launch bank holds.
  [[nodiscard]] Address address_in(Operand row) const {
    const PerLane<std::uint32_t>& words = launch_bank[row.offset / sizeof(Row)].words;
    return words[0] | Address{words[1]} << 32;
  }

  /// Gives all lanes of a row in the launch bank one value.
  void broadcast(Operand row, std::uint64_t bits) {
    void* start = &launch_bank[row.offset / sizeof(Row)];
    if (row.width == Width::wide) {
      std::fill_n(static_cast<std::uint64_t*>(start), warp_size, bits);
    } else {
      std::fill_n(static_cast<std::uint32_t*>(start), warp_size, static_cast<std::uint32_t>(bits));
    }
  }
};

template <class KernelType, class InstructionType, class Visit>
void for_each_source(KernelType& kernel, InstructionType& instruction, Visit visit) {
  for (auto& operand : instruction.in) visit(operand);
  for (auto& operand : kernel.operand_lists[instruction.more].in) visit(operand);
}

template <class KernelType, class InstructionType, class Visit>
void for_each_result(KernelType& kernel, InstructionType& instruction, Visit visit) {
  for (auto& operand : instruction.out) visit(operand);
  for (auto& operand : kernel.operand_lists[instruction.more].out) visit(operand);
}

}  // namespace warpsmith::emulator
