// Pitches, and races that may be the doing of a number that was made up, and so are no finding.

#include <fmt/core.h>

#include <algorithm>

#include "harness/base/text.hpp"
#include "harness/infer/probing/study.hpp"

namespace warpsmith::infer {
namespace {

/// A pitch that no shape ties to its row, so that the task lets rows overlap.
bool is_loose_pitch(const SizeStudy& size) {
  const std::string name = lower_case(size.name);
  return !size.row && !size.is_tied && !size.is_setting &&
         (name.starts_with("ld") || contains(name, "_ld") || is_named_like(name, {"pitch", "stride", "step"}));
}

/// With a pitch of 0 all rows fall on the first, which shows how long one is.
class PitchFinder {
 public:
  PitchFinder(Study& study, std::size_t pitch) : study_(study), pitch_(pitch) {}

  void tie() {
    const Probe flat = at(study_.base, 0);
    const Probe wide = at(study_.base, far);
    for (std::size_t tensor = 0; tensor < study_.tensors.size() && !flat.fault && !wide.fault; ++tensor) {
      const std::int64_t row = flat.tensors[tensor].end;
      if (row == 0 || wide.tensors[tensor].end == row || flat.tensors[tensor].allocated) continue;
      const std::optional<std::size_t> width = size_of_row(tensor, row);
      if (width) tie_to(*width, tensor, row);
      return;
    }
  }

 private:
  static constexpr std::int64_t far = 1 << 14;

  Probe at(Axes axes, std::int64_t pitch) {
    axes[pitch_].value = pitch;
    Trial trial = study_.trial(axes);
    trial.is_strict = false;
    return study_.run(trial);
  }

  std::optional<std::size_t> size_of_row(std::size_t tensor, std::int64_t row) {
    std::vector<std::size_t> sizes = study_.varying();
    std::erase_if(sizes, [&](std::size_t i) {
      return i == pitch_ || at(study_.with(i, 2 * study_.base[i].value), 0).tensors[tensor].end != 2 * row;
    });
    return sizes.size() == 1 ? std::optional(sizes[0]) : std::nullopt;
  }

  /// The pitch may count vectors, elements or bytes. In the right unit, rows just touch.
  void tie_to(std::size_t width, std::size_t tensor, std::int64_t row) {
    const TensorStudy& known = study_.tensors[tensor];
    const std::int64_t columns = study_.base[width].value;
    const auto bytes = static_cast<std::int64_t>(info(known.dtype).bytes);
    const std::int64_t written = at(study_.base, far).tensors[tensor].written;
    for (const std::int64_t pitch : {row / known.lanes, row, row * bytes}) {
      const Probe dense = at(study_.base, pitch);
      const TensorProbe& seen = dense.tensors[tensor];
      const auto counts_rows = [&](std::size_t i) { return i != pitch_ && seen.end == row * study_.base[i].value; };
      if (dense.fault || seen.written != written || std::ranges::none_of(study_.varying(), counts_rows)) continue;
      // One that counts as the width does gets rows with gaps, from the shapes.
      if (pitch % columns != 0 || (pitch == columns && known.lanes == 1 && row == pitch)) return;
      SizeStudy& size = study_.sizes[pitch_];
      size.axis.least = Expression{fmt::format("{} * {}", pitch / columns, study_.sizes[width].name)};
      size.is_tied = true;
      size.varies = false;
      size.remarks = {fmt::format("the rows of `{}` have no gaps", known.name)};
      study_.base[pitch_].value = pitch;
      study_.notes.push_back(
          fmt::format("`{}` is taken to be {}, so rows with gaps are not checked.", size.name, size.axis.least->text));
      return;
    }
  }

  Study& study_;
  std::size_t pitch_;
};

class GuessChecker {
 public:
  explicit GuessChecker(Study& study) : study_(study) {}

  void check() {
    const auto is_guess = [](const SizeStudy& size) { return size.is_geometry || is_loose_pitch(size); };
    const auto is_in_question = [](const TensorStudy& tensor) { return !tensor.question.empty(); };
    if (std::ranges::none_of(study_.sizes, is_guess) || std::ranges::any_of(study_.tensors, is_in_question)) return;
    const auto is_made_up = [&](const SizeStudy& size) { return is_guess(size) && !size.own && !size.asked; };
    if (std::ranges::none_of(study_.sizes, is_made_up) && sampled(study_.workload, true).ends_in(Verdict::race)) return;
    for (const Axes& axes : {study_.base, tight_sizes(1), tight_sizes(4)}) {
      const Probe probe = sampled(axes, true);
      if (probe.ends_in(Verdict::race) && blame_guesses(axes, *probe.fault)) return;
    }
  }

 private:
  Probe sampled(const Axes& axes, bool is_strict) {
    Trial trial = study_.trial(axes);
    trial.is_sampled = true;
    trial.is_strict = is_strict;
    for (std::size_t i = 0; i < study_.tensors.size(); ++i) {
      if (study_.tensors[i].structure == "permutation")
        trial.fillings[i] = {Filling::Kind::ascending, 0, trial.fillings[i].high};
    }
    return study_.run(trial);
  }

  /// The least pitches that the task allows, with a multiple of the other sizes.
  [[nodiscard]] Axes tight_sizes(std::int64_t times) const {
    Axes axes = study_.base;
    for (const std::size_t i : study_.varying()) {
      const SizeStudy& size = study_.sizes[i];
      axes =
          study_.with(axes, i, is_loose_pitch(size) ? size.axis.min : size.axis.at_most(times * study_.base[i].value));
    }
    return axes;
  }

  /// A race in shared memory is never put down to a guess. Nor is geometry the likely cause where the place is read
  /// too, as it is when an atomic is missing.
  bool blame_guesses(const Axes& axes, const Finding& race) {
    const auto tensor = std::ranges::find(study_.tensors, race.place, &TensorStudy::name);
    if (tensor == study_.tensors.end()) return false;
    const std::size_t place = tensor - study_.tensors.begin();
    const TensorProbe seen = sampled(axes, false).tensors[place];
    bool has_blamed = false;
    for (std::size_t i = 0; i < study_.sizes.size(); ++i) {
      SizeStudy& size = study_.sizes[i];
      const bool moves_rows = is_loose_pitch(size) &&
                              sampled(study_.with(axes, i, 2 * axes[i].value), false).tensors[place].end != seen.end;
      if (!moves_rows && (!size.is_geometry || seen.is_read_first)) continue;
      size.question = fmt::format("{}, since with a guess of {} threads race on `{}` (line {})",
                                  moves_rows ? "how it follows from the other sizes" : "what callers pass",
                                  axes[i].value, race.place, race.line);
      has_blamed = true;
    }
    return has_blamed;
  }

  Study& study_;
};

}  // namespace

void tie_pitches(Study& study) {
  for (const std::size_t i : study.varying()) {
    const SizeStudy& size = study.sizes[i];
    if (is_loose_pitch(size) && !size.asked) PitchFinder(study, i).tie();
  }
}

void question_guesses(Study& study) { GuessChecker(study).check(); }

}  // namespace warpsmith::infer
