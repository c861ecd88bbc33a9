#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "harness/base/confinement.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

// Landlock's interface, which is the same on every architecture. The headers of older systems lack it.
namespace landlock {

constexpr long create_ruleset = 444;
constexpr long add_rule = 445;
constexpr long restrict_self = 446;
constexpr long ask_version = 1;
constexpr long path_beneath = 1;

constexpr std::uint64_t run_and_read = 0b0101;
constexpr std::uint64_t list_folder = 0b1000;
constexpr std::uint64_t make_devices = 0b1000'0100'0000;

struct [[gnu::packed]] PathRule {
  std::uint64_t rights;
  std::int32_t descriptor;
};

/// Version 2 added moving between folders, and 3 truncating.
std::uint64_t all_rights(long version) { return (std::uint64_t{1} << (12 + std::min(version, 3L))) - 1; }

}  // namespace landlock

bool write_text(const char* path, std::string_view text) {
  const Descriptor file(open(path, O_WRONLY | O_CLOEXEC));
  return write(file.number(), text.data(), text.size()) == std::ssize(text);
}

bool make_read_only(const char* mount_point) {
  struct statvfs state {};
  if (statvfs(mount_point, &state) != 0) return false;
  // A user namespace may not clear these.
  const unsigned long kept = state.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return mount(nullptr, mount_point, nullptr, MS_BIND | MS_REMOUNT | MS_RDONLY | kept, nullptr) == 0;
}

bool works(FileJail::Means means) {
  const TemporaryFolder folder;
  const FileJail jail({"/usr"}, folder.path(), "/usr", means);
  return works_in_a_child([&] { return jail.enter(); });
}

}  // namespace

bool is_within(const Path& path, const Path& folder) {
  const Path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

FileJail::Means FileJail::means() {
  static const bool has_landlock = works(Means::landlock);
  if (has_landlock && !is_withheld("landlock")) return Means::landlock;
  static const bool has_namespaces = works(Means::namespaces);
  return has_namespaces && !is_withheld("namespaces") ? Means::namespaces : Means::none;
}

FileJail::FileJail(const std::vector<Path>& readable, Path writable, Path program, Means means)
    : means_(means),
      program_(std::move(program)),
      root_(writable / ".root"),
      user_map_(fmt::format("1 {} 1", geteuid())),
      group_map_(fmt::format("1 {} 1", getegid())) {
  // By both of its names, since a new root holds none of the links that lead to it.
  std::set<Path> paths;
  for (const Path& path : readable) {
    std::error_code missing;
    const Path real = fs::canonical(path, missing);
    if (!missing) paths.insert({path.lexically_normal(), real});
  }
  for (const Path& path : paths) {
    if (entries_.empty() || !is_within(path, entries_.back().path)) entries_.push_back({path, fs::is_directory(path)});
  }
  entries_.push_back({std::move(writable), true});

  std::set<Path> folders{root_, root_ / "proc", root_ / "proc/self"};
  for (Entry& entry : entries_) {
    entry.mount_point = root_;
    for (const Path& part : entry.path.relative_path()) {
      folders.insert(entry.mount_point);
      entry.mount_point /= part;
    }
    if (entry.is_folder) folders.insert(entry.mount_point);
  }
  root_folders_.assign(folders.begin(), folders.end());
}

bool FileJail::enter() const {
  if (means_ == Means::none) return true;
  return means_ == Means::landlock ? enter_landlock() : enter_namespaces();
}

bool FileJail::enter_landlock() const {
  const long version = syscall(landlock::create_ruleset, nullptr, 0, landlock::ask_version);
  if (version < 1) return false;
  const std::uint64_t all = landlock::all_rights(version);
  const Descriptor ruleset(static_cast<int>(syscall(landlock::create_ruleset, &all, sizeof all, 0)));
  for (const Entry& entry : entries_) {
    const Descriptor place(open(entry.path.c_str(), O_PATH | O_CLOEXEC));
    landlock::PathRule rule{landlock::run_and_read | (entry.is_folder ? landlock::list_folder : 0), place.number()};
    if (&entry == &entries_.back()) rule.rights = all & ~landlock::make_devices;
    if (syscall(landlock::add_rule, ruleset.number(), landlock::path_beneath, &rule, 0) != 0) return false;
  }
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && syscall(landlock::restrict_self, ruleset.number(), 0) == 0;
}

// The user is not mapped to root, so exec drops the rights that would undo all this.
bool FileJail::enter_namespaces() const {
  mkdir(root_.c_str(), 0700);
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !write_text("/proc/self/setgroups", "deny") ||
      !write_text("/proc/self/uid_map", user_map_) || !write_text("/proc/self/gid_map", group_map_) ||
      mount("none", root_.c_str(), "tmpfs", 0, nullptr) != 0 || chdir(root_.c_str()) != 0) {
    return false;
  }
  for (const Path& folder : root_folders_) mkdir(folder.c_str(), 0700);
  // Programs find their own folders by this.
  if (symlink(program_.c_str(), "proc/self/exe") != 0) return false;
  for (const Entry& entry : entries_) {
    const char* target = entry.mount_point.c_str();
    if (!entry.is_folder) mknod(target, S_IFREG | 0600, 0);
    if (mount(entry.path.c_str(), target, nullptr, MS_BIND | MS_REC, nullptr) != 0) return false;
    if (&entry != &entries_.back() && !make_read_only(target)) return false;
  }
  return make_read_only(".") && chroot(".") == 0 && chdir(entries_.back().path.c_str()) == 0;
}

}  // namespace warpsmith
