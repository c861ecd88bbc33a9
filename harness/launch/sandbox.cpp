#include "harness/launch/sandbox.hpp"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "harness/base/channel.hpp"
#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

constexpr int executable_number = 4;
constexpr rlim_t max_memory_bytes = rlim_t{8} << 30;
constexpr rlim_t max_output_bytes = rlim_t{16} << 20;

// The filter is in force before the launcher's first instruction, so it must let this one exec through. It knows the
// call by this string's address. An exec that copied it would gain nothing, since the filter stays.
constexpr const char* no_path = "";

// The C library's start-up, heap, locks and printing.
constexpr std::array allowed{"read",
                             "write",
                             "writev",
                             "exit",
                             "exit_group",
                             "brk",
                             "mmap",
                             "munmap",
                             "mremap",
                             "mprotect",
                             "madvise",
                             "arch_prctl",
                             "futex",
                             "set_tid_address",
                             "set_robust_list",
                             "rseq",
                             "uname",
                             "rt_sigprocmask",
                             "clock_gettime",
                             "gettimeofday",
                             "time",
                             "clock_nanosleep",
                             "sched_yield",
                             "restart_syscall"};

// The C library tries these, and goes on without them.
constexpr std::array refused{"readlink", "readlinkat", "fstat",     "newfstatat", "ioctl",
                             "lseek",    "getrandom",  "prlimit64", "sysinfo"};

std::string compile_filter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_KILL_PROCESS), seccomp_release);
  bool built = filter != nullptr;
  const auto add = [&](std::uint32_t action, const char* name, std::initializer_list<scmp_arg_cmp> conditions = {}) {
    // A negative number is a call that this architecture does not have.
    const int number = seccomp_syscall_resolve_name(name);
    built = built && (number < 0 ||
                      seccomp_rule_add_array(filter.get(), action, number, conditions.size(), conditions.begin()) == 0);
  };
  for (const char* name : allowed) add(SCMP_ACT_ALLOW, name);
  for (const char* name : refused) add(SCMP_ACT_ERRNO(EPERM), name);
  add(SCMP_ACT_ALLOW, "execveat",
      {{0, SCMP_CMP_EQ, executable_number, 0}, {1, SCMP_CMP_EQ, reinterpret_cast<scmp_datum_t>(no_path), 0}});
  const Descriptor program = memory_file();
  if (!built || seccomp_export_bpf(filter.get(), program.number()) != 0) {
    throw EnvironmentError("this kernel offers no seccomp filters, so a launcher cannot be confined");
  }
  return tail_of(program, BPF_MAXINSNS * sizeof(sock_filter));
}

bool limit(int resource, rlim_t most) {
  rlimit bounds{};
  getrlimit(resource, &bounds);
  bounds.rlim_cur = bounds.rlim_max = std::min(bounds.rlim_max, most);
  return setrlimit(resource, &bounds) == 0;
}

}  // namespace

std::unique_ptr<Child> start_confined(std::string_view executable, const Descriptor& channel,
                                      const Descriptor& output) {
  static std::string filter = compile_filter();
  const sock_fprog program{static_cast<unsigned short>(filter.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(filter.data())};
  const auto start = [&] {
    const std::array<const char*, 2> arguments{"launcher", nullptr};
    std::signal(SIGXFSZ, SIG_IGN);
    if (limit(RLIMIT_CORE, 0) && limit(RLIMIT_FSIZE, max_output_bytes) && limit(RLIMIT_AS, max_memory_bytes) &&
        fcntl(executable_number, F_SETFD, FD_CLOEXEC) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 &&
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0) {
      syscall(SYS_execveat, long{executable_number}, no_path, arguments.data(), &arguments[1], AT_EMPTY_PATH);
    }
    _exit(sandbox_failed_status);
  };
  const Descriptor image = memory_file(executable);
  return std::make_unique<Child>(start,
                                 std::vector{-1, output.number(), output.number(), channel.number(), image.number()});
}

}  // namespace warpsmith
