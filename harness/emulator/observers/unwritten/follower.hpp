#pragma once

#include <set>

#include "harness/emulator/observers/unwritten/fork.hpp"
#include "harness/emulator/observers/unwritten/global_marks.hpp"
#include "harness/emulator/observers/unwritten/propagation.hpp"
#include "harness/emulator/run/follower.hpp"

namespace warpsmith::emulator {

/// Follows unwritten values through the registers, the local and the shared memory of one block at a time.
class UnwrittenFollower final : public ValueFollower {
 public:
  UnwrittenFollower(const Grid& grid, GlobalMarks& global, Sites& sites);

  // In follower.cpp: registers, and the uses that are findings.
  void begin_block(const Block& block) override;
  void end_block(const Block& block) override;
  void run(Warp& warp, const Instruction& instruction, Mask lanes) override;
  void end_segment(Warp& warp, const Segment& segment, Mask lanes) override;
  void open_frame(Warp& warp) override;
  void copy_lanes(const Warp& warp, Operand from, Operand to, Mask lanes) override;
  void before_fault(const Finding& finding) override;

  // In accesses.cpp: memory.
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
  /// Lanes that entered a fork by an unwritten condition.
  struct Doubt {
    const Fork* fork = nullptr;
    Mask lanes = 0;
    PerLane<Origin> origins;
  };

  struct WarpState {
    std::vector<Doubt> doubts;
    RegisterTaints registers;
    std::unique_ptr<Marks> local;  ///< Laid out as Warp::local is.
  };

  /// The memory that an access or a copy is to. Offsets count from `base`.
  struct Target {
    Space space = Space::global;
    Marks* marks = nullptr;
    std::uint64_t base = 0;
    Address address = 0;  ///< Any in the allocation.
  };

  [[nodiscard]] Mask use(Warp& warp, const Instruction& instruction, Operand operand, Mask lanes, const char* how);
  void use_sources(Warp& warp, const Instruction& instruction, Mask lanes, const char* how);
  void branch(Warp& warp, const Segment& segment, Mask lanes);
  void leave_forks(const Warp& warp, const Instruction& instruction, Mask lanes);
  void grow_local(Warp& warp);

  [[nodiscard]] Marks* shared_of(const Block* owner) const;
  [[nodiscard]] Target target_of(const Warp& warp, const Access& access) const;
  [[nodiscard]] Target target_of(Place place) const;
  [[nodiscard]] Marks& require_marks(const Target& target);
  [[nodiscard]] Origin blame(const Warp& warp, const Instruction& instruction, const Target& target,
                             std::uint64_t offset);
  [[nodiscard]] Writer writer_of(const Warp& warp, const Instruction& instruction, unsigned lane, const Target& target);

  void follow_access(const Warp& warp, const Access& access);
  void load(const Warp& warp, const Access& access, const Target& target, Mask marked);
  void store(const Warp& warp, const Access& access, const Target& target);
  void update(const Warp& warp, const Access& access, const Target& target, unsigned lane);

  /// `key` stands for the place that `name` would give, which is slow.
  template <class Name>
  [[nodiscard]] std::uint32_t site_number(int line, const void* key, Name name) {
    if (last_site_.first == std::pair(line, key)) return last_site_.second;
    const auto [known, is_new] = site_numbers_.try_emplace({line, key});
    if (is_new) known->second = sites_.number_of(name());
    last_site_ = *known;
    return known->second;
  }
  [[nodiscard]] Origin origin_without_offset(int line, const char* place);

  const Grid& grid_;
  GlobalMarks& global_;
  Sites& sites_;
  std::unique_ptr<Marks> shared_;
  std::vector<WarpState> warps_;
  Propagator propagator_;
  std::map<const Segment*, std::optional<Fork>> forks_;

  std::map<std::pair<int, const void*>, std::uint32_t> site_numbers_;
  std::pair<std::pair<int, const void*>, std::uint32_t> last_site_;
  const SharedVariable* last_variable_ = nullptr;
  std::set<std::pair<const Instruction*, std::uint32_t>> accepted_;  ///< Uses, with the site of the value.

  std::exception_ptr held_;
  std::uint32_t uses_while_held_ = 0;
};

}  // namespace warpsmith::emulator
