#include "harness/compile/run_compiler.hpp"

#include <fmt/core.h>
#include <sys/personality.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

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

Environment compiler_environment() {
  Environment entries = keyless_environment();
  std::erase_if(entries, [](const std::string& entry) {
    constexpr std::array passed{"PATH=", "LD_LIBRARY_PATH=", "LC_ALL="};
    return std::ranges::none_of(passed, [&](const char* prefix) { return entry.starts_with(prefix); });
  });
  // Confined, warpsmith-nvrtc could not search for it.
  entries.push_back("CUDA_HOME=" + toolkit().roots.front().string());
  // Not by its name, which nvcc would hand to a shell.
  entries.emplace_back("TMPDIR=.");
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

/// Whether a process of the compiler's was killed, or could not be loaded.
bool has_crashed(const ProcessResult& result) {
  return result.status < 0 || result.status > not_started_status ||
         complains_of(result, {"died due to signal", "terminated program", "segmentation fault",
                               "internal compiler error", "failed to map segment"});
}

/// One of a compiler's limits, which the user's shell may have set lower still.
struct CompilerLimit {
  int resource;
  const char* name;
  char ulimit_flag;
  int ours;
  const char* unit;
  rlim_t scale;
  bool is_met;

  [[nodiscard]] rlim_t in_force() const {
    rlimit bounds{};
    getrlimit(resource, &bounds);
    return std::min<rlim_t>(bounds.rlim_max / scale, ours);
  }
  [[nodiscard]] bool is_the_users() const { return std::cmp_less(in_force(), ours); }
};

/// Throws if the compiler met one. Only our own limits are the file's fault.
void check_limits(const ProcessResult& result, const CompilerLimits& limits) {
  const bool is_late =
      result.timed_out || result.status == -SIGXCPU || complains_of(result, {"cpu time limit exceeded", "signal 24"});
  const bool is_too_long =
      result.status == -SIGXFSZ || complains_of(result, {"file size limit exceeded", "file too large", "signal 25"});
  CompilerLimit memory{RLIMIT_AS, "memory", 'v', limits.memory_mib, "MiB", mib};
  memory.is_met = complains_of(result, {"out of memory", "out_of_memory", "memory exhausted", "cannot allocate memory",
                                        "bad_alloc", "memory allocation failure"}) ||
                  (memory.is_the_users() && !is_too_long && has_crashed(result));
  for (const CompilerLimit& limit : {CompilerLimit{RLIMIT_CPU, "time", 't', limits.cpu_seconds, "s", 1, is_late},
                                     memory,
                                     {RLIMIT_FSIZE, "output", 'f', limits.file_mib, "MiB", mib, is_too_long}}) {
    if (!limit.is_met) continue;
    if (limit.is_the_users()) {
      throw EnvironmentError(fmt::format(
          "the compiler met the {} limit of {} {} that warpsmith was started with\nhelp: raise `ulimit -{}`",
          limit.name, limit.in_force(), limit.unit, limit.ulimit_flag));
    }
    throw Rejection(Verdict::compile_error,
                    fmt::format("the compiler met its {} limit of {} {}; look for a macro, template, constant, array "
                                "or unrolled loop that grows too large",
                                limit.name, limit.ours, limit.unit));
  }
}

/// A file can put any words in a message, so they count only if the disk bears them out.
void check_disk(const ProcessResult& result, const Path& folder, const CompilerLimits& limits) {
  const bool says_so = complains_of(result, {"no space left on device"});
  if (std::filesystem::space(folder).available >= (says_so ? limits.file_mib : 1) * mib) return;
  throw EnvironmentError("the disk that holds " + folder.parent_path().string() +
                         " is full\nhelp: make room there, or set TMPDIR to a folder on another");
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
  ProcessResult result = run_process({run.arguments, compiler_environment(), folder, confine},
                                     {.time_limit = Seconds(clock_seconds_per_cpu_second * limits.cpu_seconds)});
  if (result.status == 0) return result;
  if (result.status == not_started_status && result.errors.empty()) {
    throw EnvironmentError(
        fmt::format("cannot start {} confined; it must lie in the `bin` folder of a toolchain, with "
                    "its libraries in the `lib` beside that",
                    run.arguments[0]));
  }
  check_disk(result, folder, limits);
  check_limits(result, limits);
  return result;
}

bool can_fix_addresses() {
  static const bool works = works_in_a_child(fix_addresses);
  return works;
}

}  // namespace warpsmith
