#pragma once

#include "src/campaign/runner.hpp"
#include "src/cli/commands.hpp"
#include "src/cli/result_files.hpp"
#include "src/cli/run_setup.hpp"

namespace warpsmith::cli {

/// The keys of a campaign's file that stand for flags.
[[nodiscard]] std::vector<std::string> campaign_flag_keys();

/// Fills in from the file what was not typed. Throws InputError.
[[nodiscard]] Options options_of_campaign(const TomlValue& file, Options typed);

/// Gives a campaign its tasks, devices and models as the other commands get theirs.
class CampaignWorkshop : public campaign::Workshop {
 public:
  /// `settings.jobs` are each lane's.
  CampaignWorkshop(const campaign::Plan& plan, std::string id, const Invocation& invocation, Settings settings,
                   const KnowledgeBase& knowledge);

  Loaded load(std::size_t task, const RunId& run) override;
  std::unique_ptr<Evaluator> evaluator(std::size_t task, const Loaded& loaded) override;
  std::vector<llm::Seat> seats() override;
  double try_keys(const std::stop_token& stop) override;
  void complete(std::size_t task, SearchRequest& request) override;
  Path deliver(std::size_t task, const SearchResult& result) override;
  void tell(const std::string& news) override;

 private:
  struct Place {
    Settings settings;
    DeviceChoice device;
    bool may_run_rivals = false;
    std::optional<ResultWriter> writer;
  };

  const campaign::Plan& plan_;
  std::string id_;
  const Invocation& invocation_;
  Settings settings_;
  const KnowledgeBase& knowledge_;
  std::vector<Place> places_;  ///< By task.
};

}  // namespace warpsmith::cli
