#pragma once

#include <string>
#include <vector>

#include "src/score/gate.hpp"
#include "src/score/score_json.hpp"

// Scoreboards made by hand, for the tests of all that reads them.

namespace warpsmith::score {

inline const Conditions emulated{"emulator", "NVIDIA H100", "nvrtc", "13.0.88", 1, "abc"};

/// A correct task with one kernel, which loads on line 3 and stores on line 4.
inline TaskScore copying_task(const std::string& name, double time_us = 100) {
  const std::string file = name + "/kernel.cu";
  const KernelCounts kernel{"copy",
                            time_us,
                            {{"launches", 1}, {"threads", 256}, {"occupancy", 1}},
                            {{"global_load_sectors", 1000},
                             {"global_store_sectors", 1000},
                             {"dram_load_sectors", 1000},
                             {"dram_store_sectors", 1000}},
                            {{"DRAM", time_us}}};
  const std::vector<LineCounts> lines{{{file, 3, "float v = x[i];"}, "copy", 0.4, {{"global_load_sectors", 1000}}},
                                      {{file, 4, "y[i] = v;"}, "copy", 0.6, {{"global_store_sectors", 1000}}}};
  const Axes axes{{"n", 8000}};
  return {
      .name = name,
      .path = name,
      .category = "copy",
      .file = file,
      .speedup = 1,
      .sol_score = 0.5,
      .workloads = {{.axes = axes, .declared_axes = axes, .time_us = time_us, .kernels = {kernel}, .lines = lines}}};
}

inline TaskScore racing_task(const std::string& name, int line = 7, const std::string& code = "tile[t] = x[i];") {
  const std::string file = name + "/kernel.cu";
  return {.name = name,
          .path = name,
          .category = "copy",
          .file = file,
          .fault = Fault{"race", "two threads meet", {file, line, code}, "tile"}};
}

/// As a file of --save gives it back.
inline Scoreboard saved_and_read(const Scoreboard& board) {
  const TemporaryFolder folder;
  write_file(folder.path() / "saved.json", saved_text(board));
  return read_scores({folder.path() / "saved.json"});
}

inline Scoreboard gated(const TaskScore& saved, const TaskScore& now, GateSettings gate = {}) {
  gate.files = {"saved.json"};
  Scoreboard board{emulated, {now}, gate};
  review(board, saved_and_read({emulated, {saved}}), {});
  return board;
}

/// "error slower" and the like, for each remark.
inline std::vector<std::string> kinds_of(const Scoreboard& board) {
  std::vector<std::string> kinds;
  kinds.reserve(board.remarks.size());
  for (const Remark& remark : board.remarks) kinds.push_back(name_of(remark.level) + (" " + remark.kind));
  return kinds;
}

}  // namespace warpsmith::score
