#include "harness/verify/checks/read_counts.hpp"

namespace warpsmith {

class ReadCounts::Watcher : public emulator::Observer {
 public:
  explicit Watcher(ReadCounts& reads) : reads_(reads) {}

  void access(const emulator::Warp& /*warp*/, const emulator::Access& access) override {
    if (access.space != emulator::Space::global || access.kind == emulator::AccessKind::store) return;
    for (const unsigned lane : emulator::Lanes(access.lanes)) {
      reads_.note({access.origin + access.offsets[lane], access.instruction.bytes});
    }
  }

  void transfer(const emulator::Warp& /*warp*/, const emulator::Stretch& stretch) override {
    if (stretch.space == emulator::Space::global && stretch.kind != emulator::AccessKind::store) {
      reads_.note({stretch.start, stretch.bytes});
    }
  }

 private:
  ReadCounts& reads_;
};

void ReadCounts::begin(const Task& task, const std::vector<Extent>& tensors) {
  tensors_ = tensors;
  counts_.assign(tensors.size(), {});
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    if (task.tensors[i].is_input()) counts_[i].resize(tensors[i].bytes / info(task.tensors[i].dtype).bytes);
  }
}

std::unique_ptr<emulator::Observer> ReadCounts::make_observer() { return std::make_unique<Watcher>(*this); }

void ReadCounts::note(const Extent& read) {
  for (std::size_t i = 0; i < tensors_.size(); ++i) {
    const std::size_t offset = read.address - tensors_[i].address;
    Counts& counts = counts_[i];
    if (offset >= tensors_[i].bytes || counts.empty()) continue;
    const std::size_t width = tensors_[i].bytes / counts.size();
    for (std::size_t at = offset / width; at < counts.size() && at * width < offset + read.bytes; ++at) ++counts[at];
    return;
  }
}

}  // namespace warpsmith
