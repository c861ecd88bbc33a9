#pragma once

#include <map>

#include "harness/infer/calls/sketch.hpp"
#include "harness/infer/probing/extents.hpp"
#include "harness/infer/probing/prober.hpp"

namespace warpsmith::infer {

struct SizeStudy : SizeSketch {
  Axis axis;
  bool varies = true;
  bool is_small = false;              ///< Such as a radius: it does not grow with the workload.
  bool is_setting = false;            ///< Its name says that it is no size.
  bool is_idle = false;               ///< No extent depends on it.
  std::optional<std::int64_t> usual;  ///< Where to fix it if nobody says.
  std::optional<std::size_t> row;     ///< For a pitch, the size that it may not be less than.
  bool is_pitch = false;              ///< Else `row` is only the least for which the launch covers a tensor.
  bool is_tied = false;               ///< It is always `axis.least`, a multiple of another size.
  std::vector<std::string> remarks;
  std::string question;  ///< What the user has to fill in.
};

struct TensorStudy : TensorSketch {
  std::vector<Shape> shapes;  ///< All that fit so far; the first counts. Empty if none is known.
  Role role = Role::in;
  bool is_reached_to_end = true;
  Filling filling;
  std::string limit;      ///< For indices and offsets, the expression that they stay below or end at.
  std::string structure;  ///< As in a task file.
  std::optional<std::pair<double, double>> range;
  std::vector<std::string> remarks;
  std::string question;  ///< What the user has to fill in.
};

struct ScalarStudy : ScalarSketch {
  double low = 0;
  double high = 0;
  std::string remark;
};

/// How a probe falls short of the task as it is known so far.
struct Misfit {
  enum class Kind { none, fault, beyond, short_of };

  Kind kind = Kind::none;
  std::string text;
  std::size_t tensor = 0;

  explicit operator bool() const { return kind != Kind::none; }
};

/// What probes have shown of one sketch.
struct Findings {
  explicit Findings(Sketch from);

  void fix(std::size_t size, std::int64_t value, const std::string& remark);

  Sketch sketch;
  std::vector<SizeStudy> sizes;  ///< The call's, then any that only bound indices.
  std::vector<TensorStudy> tensors;
  std::vector<ScalarStudy> scalars;
  Axes base;  ///< Small sizes that work, and from which extents grow evenly.
  Axes workload;
  std::vector<std::string> notes;
  std::vector<std::string> guesses;  ///< What was made up, and may decide which addresses are touched.
  bool is_strict = false;            ///< A size at which it has a race is one that the file never meant.
  bool suspects_bug = false;         ///< So no size is ruled out for what it touches.

  std::string burden;  ///< Why even its smallest call is too much for the emulator; empty if it is not.
  bool is_complete = false;
};

/// Findings, with the means to add to them.
class Study : public Findings {
 public:
  /// Throws a Rejection if the call does not build.
  Study(const Findings& start, const Task& file, const DeviceSpec& spec);

  /// Drops all but the sizes that had to be fixed, and moves those to where the user or the file has them. False, with
  /// nothing changed, if they are there already.
  [[nodiscard]] bool restart_at_given_sizes();
  void restore(const Findings& earlier);

  [[nodiscard]] Trial trial(const Axes& axes) const;
  [[nodiscard]] Probe run(const Trial& trial);

  /// With every block, if that costs at most `budget` warp instructions. Results are kept until `forget`.
  [[nodiscard]] const Probe& probe(const Axes& axes, double budget = usual_budget);
  void forget() { probes_.clear(); }

  /// `base` with one size changed, and pitches long enough for their rows.
  [[nodiscard]] Axes with(std::size_t size, std::int64_t value) const { return with(base, size, value); }
  [[nodiscard]] Axes with(Axes axes, std::size_t size, std::int64_t value) const;
  [[nodiscard]] Axes settled(const Axes& axes) const { return axes.empty() ? axes : with(axes, 0, axes[0].value); }

  [[nodiscard]] std::vector<std::size_t> varying() const;

  /// About what checking one call costs, in warp instructions, with those that drawing and comparing tensors take.
  [[nodiscard]] double work_of(const Probe& probe) const;

  /// No fault, a result, and nothing touched outside what the file allocates.
  [[nodiscard]] static bool works(const Probe& probe);

  /// Drops the shapes that the probe rules out, unless it rules out all of a tensor's.
  [[nodiscard]] Misfit misfit(const Axes& axes, const Probe& probe);
  [[nodiscard]] Misfit misfit(const Axes& axes, double budget = usual_budget) {
    return misfit(axes, probe(axes, budget));
  }

  static constexpr double small_budget = 300e3;
  static constexpr double usual_budget = 12e6;
  static constexpr double light_work = 3e6;      ///< For a call that every case of a verdict has to make.
  static constexpr double bearable_work = 24e6;  ///< Beyond this, such a verdict takes minutes.

 private:
  void lighten(Findings& fresh);
  [[nodiscard]] Misfit misfit_of(std::size_t tensor, const Shape& shape, const Axes& axes, const Probe& probe) const;

  Prober prober_;
  std::map<std::string, Probe> probes_;
  double spent_ = 0;
  bool needs_whole_tiles_ = false;  ///< At some size, part of a warp misses a matrix instruction.
};

/// The first line of a fault's message, with its place.
[[nodiscard]] std::string summary_of(const Finding& fault);

/// "with N=4096, one call takes ..."
[[nodiscard]] std::string describe_burden(const Study& study, const Probe& probe);

// The stages, in order. Each throws CannotTell.

/// False if the study is done already: the file is broken at every size, or its sizes are fixed and vast.
[[nodiscard]] bool find_base(Study& study);

/// Gives dense rows to a pitch that counts bytes, or channels of a pixel.
void tie_pitches(Study& study);

/// Which integer tensors are indices or offsets, and of what.
void find_indices(Study& study);

/// Fixes the sizes on which no extent depends.
void fix_idle_sizes(Study& study);

void find_shapes(Study& study);
void find_domains(Study& study);
void find_workload(Study& study);
void find_ranges(Study& study);

/// Sets `burden`, if the call at `base` is one.
void weigh(Study& study);

/// Asks for a pitch or a launch geometry that was made up, if a race may be its doing.
void question_guesses(Study& study);

}  // namespace warpsmith::infer
