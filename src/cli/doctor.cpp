#include <fmt/core.h>

#include <functional>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/compiler.hpp"
#include "harness/compile/toolkit.hpp"
#include "harness/gpu/gpu.hpp"
#include "harness/python/bridge.hpp"
#include "harness/task/task_file.hpp"
#include "knowledge_base/knowledge_base.hpp"
#include "src/cli/judging.hpp"
#include "src/cli/models.hpp"
#include "src/cluster/client.hpp"

namespace warpsmith::cli {
namespace {

struct Check {
  const char* name;
  bool required;
  std::function<std::string()> run;  ///< Says what works, or throws what does not, with the remedy.
};

/// Takes a shipped task the whole way, at a size that costs nothing.
std::string try_a_task(const std::string& device, bool faithful, const std::stop_token& stop) {
  TaskRequest request{shipped_folder() / "tasks/transpose/task.toml", {}, {"rows=64", "cols=64"}};
  const Task task = load_task(request);
  WorkerPool pool(std::move(request), task, choose_device(device), {});
  const std::optional<Evaluation> result = pool.evaluate({.source = task.baseline.text, .faithful = faithful}, stop);
  if (!result) throw EnvironmentError("interrupted");
  if (result->finding) throw EnvironmentError("a shipped task failed: " + result->finding->message);
  if (!faithful && result->compiler != "nvrtc")
    throw EnvironmentError("NVRTC failed on a shipped task; reinstall the toolkit");
  std::string text =
      fmt::format("verified a shipped task, built by {}, on {}", result->compiler, describe_device(result->device));
  for (const std::string& warning : result->warnings) text += "\n" + warning;
  return text;
}

std::string check_confinement() {
  if (const std::optional<std::string> gap = confinement_gap()) {
    throw EnvironmentError(*gap + "\nyour own files and the tuner still run; a model's code needs --allow-unconfined");
  }
  return fmt::format("launchers by seccomp, compilers by seccomp and {}",
                     FileJail::means() == FileJail::Means::landlock ? "Landlock" : "namespaces");
}

std::string check_state() {
  for (const Path& folder : {data_folder(), cache_folder()}) const TemporaryFolder proof(folder);
  return fmt::format("{} runs in {}", KnowledgeBase().runs().size(), knowledge_base_file().string());
}

std::string check_models(const Invocation& invocation) {
  const Settings settings = resolve_settings(invocation.options);
  std::set<std::string> names;
  for (const llm::Seat& seat : seat_models(settings, invocation.console)) names.insert(seat.name);
  if (names.empty()) {
    throw InputError("none is set, so `optimize` only tunes constants; pass --model, or set `model` in " +
                     (config_folder() / "config.toml").string());
  }
  return join({names.begin(), names.end()}, ", ") + ": set up; no call is made without --model";
}

/// A check for each model if a flag names any, since only then is a call wanted.
std::vector<Check> model_checks(const Invocation& invocation) {
  const Settings settings = invocation.options.names_model() ? resolve_settings(invocation.options) : Settings();
  if (settings.models.empty()) return {{"model", false, [&] { return check_models(invocation); }}};
  std::vector<Check> checks;
  std::set<std::string> seen;
  for (const llm::ModelChoice& choice : settings.models) {
    if (!seen.insert(choice.model).second) continue;
    checks.push_back({"model", true, [=, stop = invocation.interrupt] { return try_model(choice, settings, stop); }});
  }
  return checks;
}

std::string check_cluster(cluster::Client& client) {
  const std::vector<cluster::Presence> workers = client.roster().workers();
  std::string text = cluster::describe(workers);
  for (const cluster::Presence& other : client.roster().strangers()) text += "\n" + cluster::describe_stranger(other);
  if (workers.empty()) throw EnvironmentError(text + "\nhelp: start `warpsmith worker --nats URL` on each machine");
  return text;
}

std::string check_pytorch(const std::stop_token& stop) {
  const Json found = ask_python({{"to", "version"}}, stop);
  return fmt::format("PyTorch {} in {}, {}", found.at("torch").get<std::string>(),
                     found.at("python").get<std::string>(),
                     found.at("has_gpu").get<bool>() ? "with a GPU" : "on the CPU only");
}

Exit doctor(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::stop_token& stop = invocation.interrupt;
  const auto chosen_gpu = [&] {
    return options.device.value_or("").starts_with("gpu") ? options.device.value() : "gpu";
  };
  std::vector<Check> checks{
      {"settings", true,
       [&] { return "device " + resolve_settings(options).device + "; from " + config_folder().string(); }},
      {"state", true, check_state},
      {"toolkit", true,
       [] {
         return fmt::format("CUDA {}.{}, {}", toolkit().version / 1000, toolkit().version % 1000 / 10,
                            toolkit().nvcc.string());
       }},
      {"compiler", true, [] { return host_compiler().string(); }},
      {"confined", false, check_confinement},
      {"sandbox", true, [&] { return try_a_task("emulator", false, stop); }},
      {"nvcc", true, [&] { return try_a_task("emulator", true, stop); }},
      {"gpu", false, [&] { return try_a_task(chosen_gpu(), false, stop); }},
      {"pytorch", false, [&] { return check_pytorch(stop); }},
  };
  if (options.cluster) checks.push_back({"cluster", true, [&] { return check_cluster(*options.cluster); }});
  std::ranges::copy(model_checks(invocation), std::back_inserter(checks));

  bool usable = true;
  Json list = Json::array();
  std::string text;
  for (const Check& check : checks) {
    invocation.console.status(std::string("checking ") + check.name);
    bool works = true;
    std::string detail;
    try {
      detail = check.run();
    } catch (const std::exception& error) {
      works = false;
      detail = error.what();
    }
    usable = usable && (works || !check.required);
    list.push_back({{"name", check.name}, {"ok", works}, {"required", check.required}, {"detail", detail}});
    const char* trouble = check.required ? "FAILED" : "absent";
    text += fmt::format("{:<8}{:<10}{}\n", works ? "ok" : trouble, check.name,
                        replace_all(trim(detail), "\n", "\n" + std::string(18, ' ')));
  }
  invocation.console.result({{"format", 1}, {"ok", usable}, {"checks", list}}, text);
  if (stop.stop_requested()) return Exit::interrupted;
  return usable ? Exit::done : Exit::cannot_judge;
}

constexpr const char* doctor_examples = R"(
Example:
  warpsmith doctor --model anthropic/claude-sonnet-5-6     also makes one small call, with none of your code)";

Action declare_doctor(Flags& flags, Options& options) {
  declare_model(flags, options);
  return doctor;
}

}  // namespace

const Command doctor_command{"doctor", "Say what works on this machine, and how to mend the rest", doctor_examples,
                             declare_doctor};

}  // namespace warpsmith::cli
