#include "harness/base/confinement.hpp"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>

#include "harness/base/channel.hpp"
#include "harness/base/error.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

using Action = CallFilter::Action;

std::uint32_t code_of(Action action) {
  if (action == Action::allow) return SCMP_ACT_ALLOW;
  return action == Action::refuse ? SCMP_ACT_ERRNO(EPERM) : SCMP_ACT_KILL_PROCESS;
}

/// Empty if libseccomp finds that the kernel cannot do it.
std::string compile_filter(Action otherwise, const std::vector<CallFilter::Rule>& rules) {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(code_of(otherwise)), seccomp_release);
  if (!filter) return {};
  for (const CallFilter::Rule& rule : rules) {
    std::vector<scmp_arg_cmp> conditions(rule.arguments.size());
    for (unsigned i = 0; i < conditions.size(); ++i) conditions[i] = {i, SCMP_CMP_EQ, rule.arguments[i], 0};
    for (const char* name : rule.calls) {
      // A negative number is a call that this architecture does not have.
      const int number = seccomp_syscall_resolve_name(name);
      if (number < 0) continue;
      if (seccomp_rule_add_array(filter.get(), code_of(rule.action), number, conditions.size(), conditions.data()) != 0)
        return {};
    }
  }
  const Descriptor program = memory_file();
  if (seccomp_export_bpf(filter.get(), program.number()) != 0) return {};
  return tail_of(program, BPF_MAXINSNS * sizeof(sock_filter));
}

bool install(const std::string& program) {
  const sock_fprog filter{static_cast<unsigned short>(program.size() / sizeof(sock_filter)),
                          reinterpret_cast<sock_filter*>(const_cast<char*>(program.data()))};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

bool has_call_filters() {
  static const bool works = [] {
    constexpr std::array leaving{"exit_group"};
    const std::string program = compile_filter(Action::kill, {{Action::allow, leaving}});
    return !program.empty() && works_in_a_child([&] { return install(program); });
  }();
  return works && !is_withheld("seccomp");
}

}  // namespace

CallFilter::CallFilter(Action otherwise, const std::vector<Rule>& rules) {
  if (!has_call_filters()) return;
  program_ = compile_filter(otherwise, rules);
  if (program_.empty()) throw EnvironmentError("libseccomp cannot build a filter; install version 2.4 or later");
}

bool CallFilter::enter() const { return program_.empty() || install(program_); }

bool lower_limit(int resource, rlim_t soft, rlim_t hard) {
  rlimit bounds{};
  getrlimit(resource, &bounds);
  bounds = {std::min(bounds.rlim_max, soft), std::min(bounds.rlim_max, hard)};
  return setrlimit(resource, &bounds) == 0;
}

bool works_in_a_child(const std::function<bool()>& attempt) {
  // The attempt may leave it no other system call, and a sanitizer's `_exit` makes some.
  return Child([&] { syscall(SYS_exit_group, attempt() ? 0 : 1); }, {-1, -1, -1}).stop(Seconds(60)) == 0;
}

bool is_withheld(std::string_view feature) {
  const char* withheld = std::getenv("WARPSMITH_TEST_WITHOUT");
  return withheld != nullptr && contains(withheld, feature);
}

std::optional<std::string> confinement_gap() {
  std::vector<std::string> gaps;
  if (!has_call_filters()) {
    gaps.emplace_back("it has no seccomp filters, so a launcher could use your files and the network");
  }
  if (FileJail::means() == FileJail::Means::none) {
    gaps.emplace_back("it has neither Landlock nor user namespaces, so a compiler could read your files");
  }
  if (gaps.empty()) return std::nullopt;
  return "this machine cannot confine the code that it judges: " + join(gaps, ", and ");
}

}  // namespace warpsmith
