#include <fmt/core.h>

#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/process.hpp"
#include "harness/base/text.hpp"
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
  const char* needs = nullptr;       ///< An earlier check. If that fails, this one would only say the same.
};

/// Takes a tiny task the whole way.
Evaluation try_a_task(const std::string& device, bool faithful, const std::stop_token& stop) {
  TaskRequest request{shipped_folder() / "doctor_task/task.toml"};
  const Task task = load_task(request);
  WorkerPool pool(std::move(request), task, choose_device(device), {});
  std::optional<Evaluation> result = pool.evaluate({.source = task.baseline.text, .faithful = faithful}, stop);
  if (!result) throw Interrupted();
  if (result->finding) {
    throw EnvironmentError("a small test kernel failed: " + result->finding->message +
                           "\nhelp: the kernel is right, so reinstall the toolkit, or set CUDA_HOME to another");
  }
  if (!faithful && result->compiler != "nvrtc") {
    throw EnvironmentError("NVRTC failed on a small kernel\nhelp: reinstall the toolkit, or set CUDA_HOME to another");
  }
  return std::move(*result);
}

std::string describe_trial(const Evaluation& trial) {
  return fmt::format("built a small kernel by {}, and verified it on {}\n{}", trial.compiler,
                     describe_device(trial.device), join(trial.warnings, "\n"));
}

std::string check_toolkit() {
  const Toolkit& found = toolkit();
  return fmt::format("CUDA {}.{} in {}", found.version / 1000, found.version % 1000 / 10, found.roots[0].string());
}

/// Links statically, as for a launcher.
std::string check_compiler() {
  const TemporaryFolder folder;
  write_file(folder.path() / "trial.cpp", "#include <new>\nint main() { delete new int; }\n");
  const std::string compiler = host_compiler();
  const ProcessResult built =
      run_process({.arguments = {compiler, "-std=c++17", "-static", "trial.cpp"}, .folder = folder.path()});
  if (built.status != 0) {
    throw EnvironmentError(
        fmt::format("{} cannot build a static program:\n{}\nhelp: install g++ with the static C and C++ libraries: g++ "
                    "and libc6-dev on Debian, gcc-c++, glibc-static and libstdc++-static on Fedora",
                    compiler, trim(built.errors.substr(0, 600))));
  }
  const std::string version = run_process({{compiler, "--version"}}).output;
  return fmt::format("{} built a static program: {}", compiler, version.substr(0, version.find('\n')));
}

std::string check_sandbox() {
  if (const std::optional<std::string> gap = confinement_gap()) {
    throw EnvironmentError(*gap +
                           "\nyour own files and the tuner still run; a model's code needs --allow-unconfined"
                           "\nhelp: use Linux 5.13 or later, with seccomp, and `landlock` in /sys/kernel/security/lsm; "
                           "in a container, use Docker 23 or later");
  }
  return fmt::format("confines launchers by seccomp, and compilers by seccomp and {}",
                     FileJail::means() == FileJail::Means::landlock ? "Landlock" : "namespaces");
}

std::string check_driver() {
  const GpuProbe probe = probe_gpus();
  if (probe.names.empty()) {
    throw EnvironmentError(probe.problem + "\nwith no GPU, kernels run on the emulator and times are modelled");
  }
  return "sees " + join(probe.names, ", ");
}

/// One trial on the card answers two checks.
class GpuTrial {
 public:
  [[nodiscard]] std::string check_gpu(const std::string& device, const std::stop_token& stop) {
    Evaluation trial = try_a_task(device, false, stop);
    counters_ = trial.workloads.at(0).card_counters.size();
    // The warnings then say why, and what to do.
    if (counters_ == 0) warnings_.swap(trial.warnings);
    return describe_trial(trial);
  }

  [[nodiscard]] std::string check_counters() const {
    if (counters_ > 0) return fmt::format("has permission, and read {} of the card's counters", counters_);
    throw EnvironmentError(join(warnings_, "\n") + "\ntimes are still measured, and counts come from the emulator");
  }

 private:
  std::size_t counters_ = 0;
  std::vector<std::string> warnings_;
};

std::string check_state() {
  for (const Path& folder : {data_folder(), cache_folder()}) const TemporaryFolder proof(folder);
  return fmt::format("{} runs in {}", KnowledgeBase().runs().size(), knowledge_base_file().string());
}

std::string check_provider_setup(const Invocation& invocation) {
  const Settings settings = resolve_settings(invocation.options);
  std::set<std::string> names;
  for (const llm::Seat& seat : seat_models(settings, invocation.console)) names.insert(seat.name);
  if (names.empty()) {
    throw InputError("no model is set, so `optimize` only tunes constants\nhelp: pass --model, or set `model` in " +
                     (config_folder() / "config.toml").string());
  }
  return join({names.begin(), names.end()}, ", ") + ": set up; no call is made without --model";
}

/// A check for each model if a flag names any, since only then is a call wanted.
std::vector<Check> provider_checks(const Invocation& invocation) {
  const Settings settings = invocation.options.names_model() ? resolve_settings(invocation.options) : Settings();
  if (settings.models.empty()) return {{"provider", false, [&] { return check_provider_setup(invocation); }}};
  std::vector<Check> checks;
  std::set<std::string> seen;
  for (const llm::ModelChoice& choice : settings.models) {
    if (!seen.insert(choice.model).second) continue;
    checks.push_back(
        {"provider", true, [=, stop = invocation.interrupt] { return try_model(choice, settings, stop); }});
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

std::vector<Check> checks_for(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::stop_token& stop = invocation.interrupt;
  const bool names_gpu = lower_case(options.device.value_or("")).starts_with("gpu");
  const bool needs_gpu = !options.cluster && (names_gpu || options.require.has_value());
  const std::string gpu = names_gpu ? *options.device : "gpu";
  const auto trial = std::make_shared<GpuTrial>();
  std::vector<Check> checks{
      {"settings", true,
       [&] { return "device " + resolve_settings(options).device + "; from " + config_folder().string(); }},
      {"state", true, check_state},
      {"toolkit", true, check_toolkit},
      {"compiler", true, check_compiler, "toolkit"},
      {"sandbox", false, check_sandbox},
      {"nvrtc", true, [&] { return describe_trial(try_a_task("emulator", false, stop)); }, "compiler"},
      {"nvcc", true, [&] { return describe_trial(try_a_task("emulator", true, stop)); }, "nvrtc"},
      {"driver", needs_gpu, check_driver, "toolkit"},
      {"gpu", needs_gpu, [=] { return trial->check_gpu(gpu, stop); }, "driver"},
      {"counters", false, [=] { return trial->check_counters(); }, "gpu"},
      {"pytorch", false, [&] { return check_pytorch(stop); }},
  };
  if (options.cluster) checks.push_back({"cluster", true, [&] { return check_cluster(*options.cluster); }});
  std::ranges::copy(provider_checks(invocation), std::back_inserter(checks));
  return checks;
}

struct CheckResult {
  std::string status;  ///< "ok"; "failed" if it is required, else "absent"; "skipped".
  std::string detail;
};

/// `causes` has, for each check that did not pass, the first that failed on the way to it.
CheckResult run_check(const Check& check, std::map<std::string, std::string>& causes) {
  if (check.needs != nullptr && causes.contains(check.needs)) {
    const std::string& cause = causes[check.name] = causes[check.needs];
    return {"skipped", "needs `" + cause + "`"};
  }
  try {
    return {"ok", std::string(trim(check.run()))};
  } catch (const std::exception& error) {
    causes[check.name] = check.name;
    return {check.required ? "failed" : "absent", std::string(trim(error.what()))};
  }
}

Exit doctor(const Invocation& invocation) {
  std::map<std::string, std::string> causes;
  bool usable = true;
  Json list = Json::array();
  std::string text;
  for (const Check& check : checks_for(invocation)) {
    invocation.console.status(std::string("checking ") + check.name);
    const auto [status, detail] = run_check(check, causes);
    if (invocation.interrupt.stop_requested()) throw Interrupted();
    const bool works = status == "ok";
    usable = usable && (works || !check.required);
    list.push_back(
        {{"name", check.name}, {"ok", works}, {"status", status}, {"required", check.required}, {"detail", detail}});
    text += fmt::format("{:<9}{:<10}{}\n", status == "failed" ? "FAILED" : status, check.name,
                        replace_all(detail, "\n", "\n" + std::string(19, ' ')));
  }
  text += usable ? "\nwarpsmith works here. Try: warpsmith optimize softmax\n"
                 : "\nMend what FAILED, then run this again.\n";
  invocation.console.result({{"format", 1}, {"ok", usable}, {"checks", list}}, text);
  return usable ? Exit::done : Exit::cannot_judge;
}

constexpr const char* doctor_examples = R"(
Examples:
  warpsmith doctor --device gpu                            fails unless a GPU works
  warpsmith doctor --model anthropic/claude-sonnet-5-6     also makes one small call, with none of your code)";

Action declare_doctor(Flags& flags, Options& options) {
  declare_judging(flags, options);
  declare_model(flags, options);
  return doctor;
}

}  // namespace

const Command doctor_command{"doctor", "Say what works on this machine, and how to mend the rest", doctor_examples,
                             declare_doctor};

}  // namespace warpsmith::cli
