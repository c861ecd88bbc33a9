#include "harness/verify/checks/early_start.hpp"

#include <fmt/core.h>

#include "harness/emulator/run/warp.hpp"
#include "harness/launch/stream_order.hpp"

namespace warpsmith {

class EarlyStart::Watcher : public emulator::Observer {
 public:
  explicit Watcher(EarlyStart& start) : start_(start) {}

  void end_block(const emulator::Block& block) override { start_.has_waited_ |= block.has_waited_for_grids; }

  void access(const emulator::Warp& warp, const emulator::Access& access) override {
    if (access.space != emulator::Space::global) return;
    start_.note(warp, access.instruction, access.origin + access.offsets.first, access.kind);
  }

  void transfer(const emulator::Warp& warp, const emulator::Stretch& stretch) override {
    if (stretch.space == emulator::Space::global) start_.note(warp, stretch.instruction, stretch.start, stretch.kind);
  }

 private:
  EarlyStart& start_;
};

void EarlyStart::begin_step(const Step& step) {
  kernel_.clear();
  const auto* launch = std::get_if<Launch>(&step.operation);
  if (step.stream != 0 || has_waited_) return;
  if (launch != nullptr && launch->starts_early) {
    kernel_ = launch->kernel->name;
  } else {
    has_waited_ = is_work(step.operation) || std::holds_alternative<Synchronize>(step.operation);
  }
}

std::unique_ptr<emulator::Observer> EarlyStart::make_observer() { return std::make_unique<Watcher>(*this); }

void EarlyStart::note(const emulator::Warp& warp, const emulator::Instruction& by, Address address,
                      emulator::AccessKind kind) {
  const bool reads = kind == emulator::AccessKind::load;
  std::optional<Finding>& found = reads ? read_ : write_;
  if (warp.block->has_waited_for_grids || found) return;
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    if (address - tensors_[i].address >= tensors_[i].bytes) continue;
    const std::string& name = task_.tensors[i].name;
    found = Finding{.verdict = Verdict::race,
                    .message = fmt::format("kernel `{}` is launched with programmatic serialisation and {} {} while "
                                           "the caller's last kernel may still run; call "
                                           "cudaGridDependencySynchronize() first",
                                           kernel_, reads ? "reads" : "writes", name),
                    .line = source_line(warp, by),
                    .place = name};
  }
}

}  // namespace warpsmith
