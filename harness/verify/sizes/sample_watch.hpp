#pragma once

#include <map>
#include <optional>
#include <vector>

#include "harness/emulator/checker.hpp"
#include "harness/emulator/memory.hpp"
#include "harness/verify/workspace.hpp"

namespace warpsmith {

/// What a sample of blocks did to one tensor.
struct TensorUse {
  std::uint64_t reach = 0;  ///< In bytes: the end of the furthest access.
  int furthest_line = 0;
  double traffic = 0;                       ///< In bytes, scaled up to all blocks of the launches that ended.
  std::map<std::uint64_t, double> results;  ///< By offset: some that no missing block could have changed.
  std::vector<std::uint64_t> anchors;       ///< One of those for each block.
};

/// What a sample of the blocks of a call did.
struct Sampled {
  std::vector<TensorUse> tensors;
  bool is_cut = false;   ///< Some blocks were left out.
  bool is_sound = true;  ///< Nothing that ran has read what those should have written.
  bool talks = false;    ///< Blocks wait for each other or draw tickets, so what one does depends on the rest.
  int launches = 0;      ///< Begun.
  int ended_blocks = 0;  ///< Of the last launch begun, as is the next.
  int busy_blocks = 0;   ///< Those of them that touched a tensor.
};

/// When a sample stops, as a `timeout`.
struct SampleLimits {
  std::uint64_t instructions = 0;  ///< By warps.
  std::uint64_t enough = 0;        ///< Past these, the last launch begins no further block.
  std::uint64_t pages = 0;         ///< Of memory touched.
};

/// Follows a sample of blocks through tensors that are too large to fill. It draws each piece of an input just before
/// it is first touched, which is the one way in which an observer changes memory.
class SampleWatch final : public emulator::Checker {
 public:
  /// The inputs of `tensors` are as yet undrawn. Results are kept from launch number `last_launch`, counted from 1.
  SampleWatch(const Task& task, const Case& test, const Disturbance& disturbance, Precision precision,
              const std::vector<Extent>& tensors, const SampleLimits& limits, int last_launch);

  /// Draws the small inputs whole, since the host may copy from them.
  void draw_small_inputs(Processor& processor, Device& device);

  /// While the tensors are still allocated.
  [[nodiscard]] Sampled finish();

  [[nodiscard]] bool begin_launch(const emulator::Grid& grid) override;
  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<emulator::Observer> make_observer() override;
  void end_launch() override;
  void write(const Extent& to) override { note_transfer(to); }
  void read(const Extent& /*from*/) override { seen_.is_sound &= !seen_.is_cut; }
  void copy(const Copy& copy) override;

 private:
  class Watcher;

  struct Watched {
    Extent extent;
    Role role = Role::in;
    DType dtype = DType::f32;
    std::size_t width = 4;
    std::optional<sweep::Source> source;  ///< Of an input.
    TensorLayout layout;
    bool is_lazy = false;
    bool is_summed = false;  ///< By atomics.
    std::byte* host = nullptr;
    double traffic = 0;           ///< In the current launch.
    emulator::ZeroPages drawn;    ///< A bit for each piece.
    emulator::ZeroPages touched;  ///< A bit for each page.
    std::vector<std::uint64_t> stored;
    std::size_t settled = 0;  ///< Of `stored`, by blocks that have ended.
  };

  [[nodiscard]] Watched* watched_at(Address address);
  [[nodiscard]] TensorUse& use_of(const Watched& tensor) { return seen_.tensors[&tensor - watched_.data()]; }
  void note_transfer(const Extent& range);
  void note_access(Watched* tensor, const emulator::Instruction& instruction, emulator::AccessKind kind);
  void touch(Watched& tensor, std::uint64_t offset, std::uint64_t bytes, int line);
  void note_store(Watched& tensor, std::uint64_t offset, std::uint64_t bytes) const;
  void note_page();
  void begin_block();
  void end_block(std::uint64_t instructions);

  std::vector<Watched> watched_;
  SampleLimits limits_;
  int last_launch_;
  Sampled seen_;
  std::uint64_t blocks_ = 0;  ///< In the current launch's grid.
  std::uint64_t instructions_ = 0;
  std::uint64_t pages_ = 0;
  int open_blocks_ = 0;
  bool is_busy_ = false;
  bool has_forgotten_ = false;
};

}  // namespace warpsmith
