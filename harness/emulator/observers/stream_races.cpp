#include <fmt/core.h>

#include <set>

#include "harness/emulator/observers/checkers.hpp"
#include "harness/emulator/observers/kernel_touches.hpp"
#include "harness/emulator/run/findings.hpp"
#include "harness/launch/footprint.hpp"
#include "harness/launch/stream_order.hpp"

namespace warpsmith::emulator {
namespace {

using Kind = Touch::Kind;

/// What the overlapping steps of one call have done.
class CallHistory {
 public:
  /// Given the name of the tensor, and the end of a sentence about the present step. Returns if that is accepted.
  using Report = std::function<void(const std::string& place, const std::string& what)>;

  explicit CallHistory(const Memory& memory) : memory_(&memory) {}

  /// False if the step needs no watching.
  bool begin(const Step& step) {
    const StreamOrder::Moment moment = order_.add(step);
    if (!step.may_overlap) {
      if (is_work(step.operation)) last_kernels_.erase(step.stream);
      return false;
    }
    const auto* launch = std::get_if<Launch>(&step.operation);
    const auto before = last_kernels_.extract(step.stream);
    const bool starts_early = launch != nullptr && launch->starts_early && !before.empty();
    overtaken_ = starts_early ? std::optional(before.mapped()) : std::nullopt;
    steps_.push_back({moment, describe(step.operation), step.line});
    if (launch != nullptr) last_kernels_[step.stream] = present();
    return true;
  }

  /// `has_waited` for the kernel before, which matters only to one that starts early.
  void touch(const Extent& range, Kind kind, int line, bool has_waited, const Report& report) {
    const Touch now{present(), kind, line};
    const auto check = [&](Address address, const Touch& earlier) {
      if (!conflicts(earlier.kind, kind) || (is_over(earlier) && (has_waited || !is_overtaken(earlier)))) return;
      if (accepted_.contains(slot_of(address))) return;
      report(memory_->near(address)->name, describe_race(address, earlier, now));
      accepted_.insert(slot_of(address));
    };
    // Whatever races with an access that came before this one races with this one too.
    const auto covers = [&](const Touch& earlier) {
      return earlier.kind == kind && is_over(earlier) && !is_overtaken(earlier);
    };
    touches_.add(range, now, std::cref(check), std::cref(covers));
  }

  void forget(const Extent& whole) { touches_.forget(whole); }

 private:
  struct Watched {
    StreamOrder::Moment moment;
    std::string description;
    int line = 0;
  };

  [[nodiscard]] std::uint32_t present() const { return static_cast<std::uint32_t>(steps_.size() - 1); }

  [[nodiscard]] bool is_over(const Touch& touch) const {
    return order_.precedes(steps_[touch.step].moment, steps_.back().moment);
  }

  [[nodiscard]] bool is_overtaken(const Touch& touch) const {
    return touch.step == overtaken_ && !order_.is_finished(steps_[touch.step].moment);
  }

  [[nodiscard]] std::string describe_race(Address address, const Touch& earlier, const Touch& now) const {
    const Watched& other = steps_[earlier.step];
    const bool is_launched_elsewhere = other.line != 0 && other.line != earlier.line;
    const bool same_stream = is_overtaken(earlier);
    return fmt::format("has a race on {}: it {}, and {}{} {} {}, with no {} between them",
                       describe_global(*memory_, address), deed(now), other.description,
                       is_launched_elsewhere ? " (launched" + at_line(other.line) + ")" : "",
                       same_stream ? "before it in its stream" : "in another stream", deed(earlier),
                       same_stream ? "cudaGridDependencySynchronize" : "event or synchronisation");
  }

  const Memory* memory_;
  StreamOrder order_;
  std::vector<Watched> steps_;
  std::map<std::uint32_t, std::uint32_t> last_kernels_;  ///< For each stream whose last work is a watched launch.
  std::optional<std::uint32_t> overtaken_;               ///< The kernel beside which the present one starts.
  TouchMap touches_;
  std::set<std::uint64_t> accepted_;  ///< The slots of allocations whose races the task allows.
};

class StreamRaces final : public Checker {
 public:
  StreamRaces(const Memory& memory, const Settings& settings) : memory_(memory), settings_(settings) {}

  [[nodiscard]] std::vector<std::string> checks(const Settings& settings) const override {
    if (!settings.check_races) return {};
    return {"stream_races"};
  }

  void begin_call() override {
    if (settings_.check_races) {
      history_.emplace(memory_);
    } else {
      history_.reset();
    }
  }

  void end_call() override { history_.reset(); }

  void allocate(const Extent& whole) override {
    if (history_) history_->forget(whole);
  }

  void begin_step(const Step& step) override {
    is_watching_ = history_ && history_->begin(step);
    if (!is_watching_) return;
    const CallHistory::Report blame = [&](const std::string& place, const std::string& what) {
      report(settings_, {.verdict = Verdict::race,
                         .message = describe(step.operation) + " " + what,
                         .line = step.line,
                         .place = place});
    };
    for (const auto& [first_row, is_written, rows, pitch] : footprints_of(step.operation)) {
      for (std::size_t row = 0; row < rows; ++row) {
        history_->touch({first_row.address + row * pitch, first_row.bytes}, is_written ? Kind::write : Kind::read,
                        step.line, true, blame);
      }
    }
  }

  [[nodiscard]] bool begin_launch(const Grid& /*grid*/) override {
    return std::exchange(is_watching_, false) && history_;
  }

  [[nodiscard]] bool needs_one_thread() const override { return true; }
  [[nodiscard]] std::unique_ptr<Observer> make_observer() override {
    return std::make_unique<KernelTouches>([this](const KernelTouches::Piece& piece) {
      const Warp& warp = piece.warp;
      const auto blame = [&](const std::string& place, const std::string& what) {
        report(warp, piece.instruction, piece.lane, Verdict::race, place, what);
      };
      history_->touch(piece.range, piece.kind, source_line(warp, piece.instruction), warp.block->has_waited_for_grids,
                      std::cref(blame));
    });
  }

 private:
  const Memory& memory_;
  const Settings& settings_;
  std::optional<CallHistory> history_;
  bool is_watching_ = false;  ///< The step that has just begun.
};

}  // namespace

std::unique_ptr<Checker> make_stream_race_checker(const Memory& memory, const Settings& settings) {
  return std::make_unique<StreamRaces>(memory, settings);
}

}  // namespace warpsmith::emulator
