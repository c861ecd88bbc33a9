#pragma once

#include <functional>
#include <set>
#include <string>

#include "harness/base/json_fwd.hpp"
#include "knowledge_base/knowledge_base.hpp"

namespace warpsmith::training {

enum class Dataset {
  trajectories,  ///< A record a run, with every candidate and every call.
  preferences,   ///< Two correct files of one run, of which one is faster beyond noise.
  traces,        ///< A short plan, and the file that carried it out to a verified gain.
};

/// Turns runs into the records of one data set, which docs/training.md describes. A pair or a trace that an earlier
/// run gave is not given again.
class DatasetWriter {
 public:
  DatasetWriter(const KnowledgeBase& knowledge, Dataset dataset, std::function<void(const Json&)> write)
      : knowledge_(knowledge), dataset_(dataset), write_(std::move(write)) {}

  void add(const RunRecord& run);

 private:
  const KnowledgeBase& knowledge_;
  Dataset dataset_;
  std::function<void(const Json&)> write_;
  std::set<std::string> written_;
};

}  // namespace warpsmith::training
