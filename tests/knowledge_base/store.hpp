#pragma once

#include <gmock/gmock.h>

#include "harness/base/hash.hpp"
#include "knowledge_base/experience.hpp"
#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::store_fixture {

inline const Situation here{"sm_90a", "normalization", "f32", "memory", "modelled"};

inline auto named(const std::string& technique) { return testing::Field(&Lesson::technique, technique); }

/// A knowledge base in a folder of its own.
struct Store {
  /// In a run of its own, which it returns.
  RunId add(Trial trial, const std::string& task = "t") {
    trial.run = knowledge.start_run({.task_name = task});
    knowledge.add_trial(trial);
    return trial.run;
  }

  RunId add_gain(const std::string& technique, double gain, const Situation& at = here, const std::string& diff = "") {
    return add({.situation = at, .technique = technique, .won = gain > 1.2, .gain = gain, .diff = diff});
  }

  void add_winner(const RunId& run, const std::string& task, const std::string& code) {
    knowledge.add_winner({.run = run,
                          .task = task,
                          .situation = here,
                          .device = "H100",
                          .baseline = content_hash({task}),
                          .signature = content_hash({"call"}),
                          .speedup = 2,
                          .share = 0.8,
                          .steps = {{"vector loads", 2}},
                          .code = code});
  }

  /// For a new run.
  std::vector<Lesson> recall(const Situation& situation = here, int limit = 9, LessonKind kind = LessonKind::speed,
                             const RecallOptions& options = {}) {
    return knowledge.recall(knowledge.start_run({.task_name = "t"}), kind, situation, limit, options);
  }

  TemporaryFolder folder;
  KnowledgeBase knowledge{folder.path() / "knowledge.sqlite"};
};

}  // namespace warpsmith::store_fixture
