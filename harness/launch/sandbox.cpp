#include "harness/launch/sandbox.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "harness/base/channel.hpp"
#include "harness/base/confinement.hpp"

namespace warpsmith {
namespace {

constexpr int executable_number = 4;
constexpr rlim_t max_memory_bytes = rlim_t{8} << 30;
constexpr rlim_t max_output_bytes = rlim_t{16} << 20;

// The filter is in force before the launcher's first instruction, so it must let this one exec through. It knows the
// call by this string's address. An exec that guessed it would gain nothing, since the filter stays.
constexpr const char* no_path = "";
constexpr std::array starting{"execveat"};

// The C library's start-up, heap, locks and printing, and what log messages ask for.
constexpr std::array allowed{"read",           "write",
                             "writev",         "exit",
                             "exit_group",     "brk",
                             "mmap",           "munmap",
                             "mremap",         "mprotect",
                             "arch_prctl",     "futex",
                             "rseq",           "set_tid_address",
                             "rt_sigprocmask", "set_robust_list",
                             "uname",          "clock_nanosleep",
                             "sched_yield",    "restart_syscall",
                             "getpid",         "gettid"};

// The C library tries these, and goes on without them. `madvise` would let root take pages out of service.
constexpr std::array refused{"readlink",      "readlinkat",   "fstat",     "newfstatat", "ioctl",
                             "lseek",         "getrandom",    "prlimit64", "sysinfo",    "madvise",
                             "clock_gettime", "gettimeofday", "time"};

}  // namespace

std::unique_ptr<Child> start_confined(std::string_view executable, const Descriptor& channel,
                                      const Descriptor& output) {
  using enum CallFilter::Action;
  static const CallFilter filter(kill,
                                 {{allow, allowed},
                                  {refuse, refused},
                                  {allow, starting, {executable_number, reinterpret_cast<std::uintptr_t>(no_path)}}});
  const auto start = [&] {
    const std::array<const char*, 2> arguments{"launcher", nullptr};
    std::signal(SIGXFSZ, SIG_IGN);
    if (lower_limit(RLIMIT_CORE, 0, 0) && lower_limit(RLIMIT_FSIZE, max_output_bytes, max_output_bytes) &&
        lower_limit(RLIMIT_AS, max_memory_bytes, max_memory_bytes) &&
        fcntl(executable_number, F_SETFD, FD_CLOEXEC) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && filter.enter()) {
      syscall(SYS_execveat, long{executable_number}, no_path, arguments.data(), &arguments[1], AT_EMPTY_PATH);
    }
    _exit(sandbox_failed_status);
  };
  const Descriptor image = memory_file(executable);
  return std::make_unique<Child>(start,
                                 std::vector{-1, output.number(), output.number(), channel.number(), image.number()});
}

}  // namespace warpsmith
