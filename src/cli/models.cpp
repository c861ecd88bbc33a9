#include "src/cli/models.hpp"

#include "harness/base/text.hpp"

namespace warpsmith::cli {

std::vector<llm::Seat> seat_models(const Settings& settings, Console& console) {
  llm::ModelChoice choice = settings.model;
  if (lower_case(choice.model) == "none") return {};
  choice.notify = [&console](const std::string& line) { console.progress(line); };
  return {{choice.model, llm::make_provider(choice)}};
}

}  // namespace warpsmith::cli
