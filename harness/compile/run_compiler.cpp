#include "harness/compile/run_compiler.hpp"

#include <fmt/core.h>
#include <sys/personality.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "harness/base/confinement.hpp"
#include "harness/base/error.hpp"
#include "harness/base/finding.hpp"
#include "harness/base/text.hpp"
#include "harness/compile/toolkit.hpp"

namespace warpsmith {
namespace {

constexpr rlim_t mib = rlim_t{1} << 20;
constexpr rlim_t stack_bytes = 64 * mib;
constexpr int not_started_status = 127;

/// A busy machine stretches a compiler's time by the clock, so that limit is only for one that sleeps.
constexpr int clock_seconds_per_cpu_second = 5;

// Ways to the network, to other processes and to the kernel's keys, and out of the group that we kill.
constexpr std::array refused{"socket",
                             "io_uring_setup",
                             "ptrace",
                             "pidfd_getfd",
                             "process_vm_readv",
                             "process_vm_writev",
                             "keyctl",
                             "request_key",
                             "add_key",
                             "setsid",
                             "setpgid",
                             "unshare",
                             "setns",
                             "mount",
                             "bpf",
                             "open_by_handle_at",
                             "init_module",
                             "finit_module",
                             "perf_event_open"};

bool fix_addresses() { return personality(ADDR_NO_RANDOMIZE) >= 0; }

Environment compiler_environment(const Path& folder) {
  Environment entries = keyless_environment();
  std::erase_if(entries, [](const std::string& entry) {
    constexpr std::array passed{"PATH=", "LD_LIBRARY_PATH=", "LC_ALL="};
    return std::ranges::none_of(passed, [&](const char* prefix) { return entry.starts_with(prefix); });
  });
  // Confined, warpsmith-nvrtc could not search for it.
  entries.push_back("CUDA_HOME=" + toolkit().roots.front().string());
  entries.push_back("TMPDIR=" + folder.string());
  return entries;
}

/// Indented lines are passed over, since they quote the source.
bool complains_of(const ProcessResult& result, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(split_lines(result.errors), [&](std::string_view line) {
    if (line.starts_with(' ') || contains(line, "#error")) return false;
    const std::string said = lower_case(line);
    return std::ranges::any_of(phrases, [&](std::string_view phrase) { return contains(said, phrase); });
  });
}

/// Empty if it met none.
std::string limit_met(const ProcessResult& result, const CompilerLimits& limits) {
  if (result.timed_out || result.status == -SIGXCPU || complains_of(result, {"cpu time limit exceeded", "signal 24"})) {
    return fmt::format("time limit of {} s", limits.cpu_seconds);
  }
  if (complains_of(result, {"out of memory", "out_of_memory", "memory exhausted", "cannot allocate memory", "bad_alloc",
                            "memory allocation failure"})) {
    return fmt::format("memory limit of {} MiB", limits.memory_mib);
  }
  if (result.status == -SIGXFSZ || complains_of(result, {"file size limit exceeded", "file too large", "signal 25"})) {
    return fmt::format("output limit of {} MiB", limits.file_mib);
  }
  return {};
}

}  // namespace

ProcessResult run_compiler(const CompilerRun& run) {
  using enum CallFilter::Action;
  const CallFilter filter(allow, {{refuse, refused}});
  std::vector<Path> readable = toolchain_paths();
  readable.insert(readable.end(), run.readable.begin(), run.readable.end());
  const Path folder = std::filesystem::canonical(run.folder);
  const FileJail jail(readable, folder, run.arguments.at(0));

  const CompilerLimits& limits = run.limits;
  const auto confine = [&] {
    // The stack's limit is part of the memory's layout.
    return lower_limit(RLIMIT_CPU, limits.cpu_seconds, limits.cpu_seconds + 5) && lower_limit(RLIMIT_CORE, 0, 0) &&
           lower_limit(RLIMIT_AS, limits.memory_mib * mib, limits.memory_mib * mib) &&
           lower_limit(RLIMIT_FSIZE, limits.file_mib * mib, limits.file_mib * mib) &&
           lower_limit(RLIMIT_STACK, stack_bytes, stack_bytes) && (!run.fixed_addresses || fix_addresses()) &&
           jail.enter() && filter.enter();
  };
  ProcessResult result = run_process({run.arguments, compiler_environment(folder), folder, confine},
                                     {.time_limit = Seconds(clock_seconds_per_cpu_second * limits.cpu_seconds)});
  if (result.status == 0) return result;
  if (result.status == not_started_status && result.errors.empty()) {
    throw EnvironmentError(
        fmt::format("cannot start {} confined; it must lie in the `bin` folder of a toolchain, with "
                    "its libraries in the `lib` beside that",
                    run.arguments[0]));
  }
  if (complains_of(result, {"no space left on device"}) &&
      std::filesystem::space(folder).available < limits.file_mib * mib) {
    throw EnvironmentError("the disk that holds " + folder.parent_path().string() + " is full");
  }
  if (const std::string limit = limit_met(result, limits); !limit.empty()) {
    throw Rejection(Verdict::compile_error,
                    fmt::format("the compiler met its {}; look for a macro, template, constant, array or unrolled loop "
                                "that grows too large",
                                limit));
  }
  return result;
}

bool can_fix_addresses() {
  static const bool works = works_in_a_child(fix_addresses);
  return works;
}

}  // namespace warpsmith
