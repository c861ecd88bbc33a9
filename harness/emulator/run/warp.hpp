#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "harness/base/finding.hpp"
#include "harness/emulator/memory.hpp"
#include "harness/emulator/observer.hpp"

/// The state of a running launch.
namespace warpsmith::emulator {

class Checker;
class ValueFollower;
struct AsyncState;
struct MatrixQueue;
struct Settings;

inline constexpr std::uint32_t largest_cluster = 16;  ///< In blocks.

/// How a launch departs from running its threads by their numbers. A GPU may do any of this.
struct Schedule {
  bool reorders_blocks = false;
  bool reverses_warps = false;
  bool keeps_lanes_apart = false;             ///< `activemask` sees lanes as they left a loop.
  std::uint32_t polls_before_overtaking = 0;  ///< Of global memory, after which the next block runs first; or 0.
};

/// What all blocks of a launch share.
struct Grid {
  Kernel& kernel;
  const Memory& memory;
  std::string name;
  LaunchShape shape;
  Bytes parameters;
  std::uint32_t sms = 1;
  std::string* printed = nullptr;
  const Settings& settings;
  std::vector<Checker*> checkers;  ///< Those that watch this launch.
  Schedule schedule;
};

/// One call of a function by some lanes of a warp.
struct Frame {
  std::vector<Row> registers;
  const Function* function = nullptr;
  Frame* caller = nullptr;
  std::uint32_t call_segment = 0;
  std::uint32_t depth = 0;
  std::uint32_t saved_bytes = 0;  ///< A thread's registers in all open calls, which a GPU would keep on the stack.
  std::uint32_t local_start = 0;
  std::uint32_t local_end = 0;
  Mask lanes = 0;  ///< Those that have not returned. With none, the frame is free.
};

enum class Wait : std::uint8_t { none, spinning, collective, barrier };

/// Lanes that are at one place: the start of a segment or, if they wait for others, its end.
struct Group {
  Frame* frame = nullptr;
  std::uint32_t segment = 0;
  std::uint32_t rank = 0;
  Mask lanes = 0;
  Wait wait = Wait::none;
};

/// Tells a loop that waits for another thread from one that works.
struct SpinDetector {
  static constexpr std::uint32_t patience = 1024;
  static constexpr std::uint32_t idle_weight = patience / 4;

  std::uint32_t suspicion = 0;
  std::array<std::uint64_t, 8> last_seen{};

  /// A poll that sees what it saw before counts for much; any other for little, yet no loop polls for ever.
  void note_poll(const Instruction& instruction, std::uint64_t seen, const Kernel& kernel) {
    std::uint64_t& last = last_seen[static_cast<std::size_t>(&instruction - kernel.code.data()) % last_seen.size()];
    suspicion += last == seen ? idle_weight : 1;
    last = seen;
  }
};

struct Warp {
  std::array<std::byte*, bank_count> banks{};
  std::uint64_t followed_rows = 0;  ///< Instructions with one of these `rows` run through Block::follower.
  Block* block = nullptr;
  Frame* frame = nullptr;  ///< Whose registers are in `banks`.
  unsigned index = 0;
  Mask launched = 0;
  Mask alive = 0;
  Mask stragglers = 0;  ///< Stayed in a loop that others left, and have waited for no one since.
  bool is_at_barrier = false;
  std::uint64_t instructions = 0;
  std::uint64_t float_additions = 0;
  SpinDetector spin;
  std::vector<Group> groups;
  std::vector<std::unique_ptr<Frame>> frames;
  std::shared_ptr<MatrixQueue> matrix_queue;  ///< Its wgmma in flight; null until the first.
  Bytes local;                                ///< Each lane's stack, one after another.
  std::uint32_t local_stride = 0;
  std::array<Row, static_cast<std::size_t>(ThreadRow::count)> thread_rows{};

  template <class T>
  [[nodiscard]] T* row(Operand operand) const {
    return reinterpret_cast<T*>(banks[static_cast<std::size_t>(operand.bank)] + operand.offset);
  }
  [[nodiscard]] std::uint32_t* words(Operand operand) const { return row<std::uint32_t>(operand); }
  [[nodiscard]] Mask& predicate(Operand operand) const { return *row<Mask>(operand); }

  /// One lane's value, of any width but a predicate's.
  [[nodiscard]] std::uint64_t value(Operand operand, unsigned lane) const {
    return operand.width == Width::wide ? row<std::uint64_t>(operand)[lane] : words(operand)[lane];
  }
  void set_predicate(Operand operand, Mask lanes, Mask holds) const {
    predicate(operand) = (predicate(operand) & ~lanes) | (holds & lanes);
  }
  void enter(Frame* entered) {
    frame = entered;
    banks[static_cast<std::size_t>(Bank::registers)] = reinterpret_cast<std::byte*>(entered->registers.data());
  }
  [[nodiscard]] std::byte* stack(unsigned lane) { return local.data() + std::size_t{lane} * local_stride; }
};

struct Barrier {
  static constexpr unsigned count = 16;

  Mask arrived = 0;  ///< A bit for each warp.
  Mask waiting = 0;
  std::uint32_t arrivals = 0;        ///< A warp that does not wait may arrive again.
  std::uint32_t expected_warps = 0;  ///< 0 for all that have not exited.
  std::uint32_t segment = 0;         ///< Where the first warp arrived.
  unsigned first_thread = 0;
  std::uint32_t voters = 0;
  std::uint32_t votes = 0;
};

/// How often a segment ran.
struct Tally {
  std::uint64_t warps = 0;
  std::uint64_t lanes = 0;
  std::uint64_t divergences = 0;
};

struct Block {
  explicit Block(const Grid& of) : grid(of) {}

  const Grid& grid;
  std::uint64_t number = 0;
  std::span<Block* const> cluster;  ///< By rank. Without clusters, this block alone.
  unsigned rank = 0;
  AsyncState* async = nullptr;
  std::vector<Warp> warps;
  Mask live_warps = 0;
  std::byte* shared = nullptr;
  std::vector<Slot> shared_bounds;  ///< By variable.
  std::vector<Spread> spreads;      ///< By Instruction::spread, and one more for addresses that are found singly.
  std::uint64_t spreads_made = 0;
  std::vector<Observer*> observers;
  ValueFollower* follower = nullptr;  ///< One of the observers, or null.
  std::vector<Tally> tallies;         ///< By segment, over all blocks that ran here.
  std::uint64_t instructions = 0;
  std::uint64_t pause_at = 0;            ///< The count of instructions at which warps hand back control.
  std::uint64_t changes = 0;             ///< To memory. While it stands still, no waiting thread can be freed.
  std::uint32_t polls_before_pause = 0;  ///< Of global memory; 0 for no pause.
  bool polled_global = false;
  bool has_waited_for_grids = false;  ///< By `griddepcontrol.wait`.
  std::array<Barrier, Barrier::count> barriers;
  std::array<Row, static_cast<std::size_t>(BlockRow::count)> block_rows{};
};

// Threads, blocks and clusters are numbered with x first.
[[nodiscard]] Dim3 place_of(std::uint64_t number, Dim3 extent);
[[nodiscard]] std::uint64_t number_of(Dim3 place, Dim3 extent);

[[nodiscard]] inline unsigned warps_in(Dim3 block) {
  return static_cast<unsigned>((block.count() + warp_size - 1) / warp_size);
}

/// A thread's number in its block.
[[nodiscard]] inline unsigned thread_of(const Warp& warp, unsigned lane) { return warp.index * warp_size + lane; }

/// Where a launch's last shared variable ends.
[[nodiscard]] std::uint32_t shared_bytes_of(const Grid& grid);

/// The variable at an offset in a block's shared memory. Dynamic shared memory stands for all that is in no other.
[[nodiscard]] const SharedVariable& shared_variable_at(const Kernel& kernel, Address offset);

/// The instruction's line or, inside a library function, the line that called it.
[[nodiscard]] int source_line(const Warp& warp, const Instruction& instruction);

void fill_with_garbage(std::byte* data, std::size_t bytes);

}  // namespace warpsmith::emulator
