#include "harness/compile/program_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/base/notices.hpp"
#include "harness/compile/record.hpp"

// A program is one file: the hash of its key and the rest, then a record. A part is a file that a tool reads as it is,
// so its hash lies beside it. The version of each kind is in its folder's name.
//
// The cache only saves time. What is damaged is built again, and what cannot be kept is used all the same.

namespace warpsmith {
namespace {

namespace fs = std::filesystem;
using PartBuilder = std::function<Path(const Path& scratch)>;

constexpr std::uintmax_t max_cache_bytes = std::uintmax_t{1} << 30;
constexpr std::size_t hash_length = 32;

Path programs_folder() { return cache_folder() / "programs-1"; }

void mark_as_used(const Path& file) {
  std::error_code read_only;
  fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);
}

void drop_if_present(const Path& damaged) {
  std::error_code error;
  if (!fs::exists(fs::symlink_status(damaged, error))) return;
  post_notice(fmt::format("The cache {} had a damaged entry, which was built again.", cache_folder().string()));
  fs::remove_all(damaged, error);
}

void note_unwritable_cache() {
  post_notice(
      fmt::format("The cache {} is read-only or full, so the next command will compile again. Make it writable, or "
                  "set WARPSMITH_HOME to a folder that is.",
                  cache_folder().string()));
}

Path hash_file_of(const Path& part) { return part.string() + ".hash"; }

/// Piece by piece, since a precompiled header has a hundred megabytes.
std::string hash_of_part(const Path& part) {
  const Descriptor file(open(part.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  std::string hash;
  std::string piece(std::size_t{1} << 18, 0);
  for (ssize_t count = 0; (count = read(file.number(), piece.data(), piece.size())) > 0;)
    hash = content_hash({hash, std::string_view(piece).substr(0, count)});
  return content_hash({hash, part.filename().native()});
}

bool is_intact(const Path& part) {
  try {
    if (read_file(hash_file_of(part), hash_length) != hash_of_part(part)) return false;
  } catch (const InputError&) {
    return false;
  }
  mark_as_used(part);
  mark_as_used(hash_file_of(part));
  return true;
}

Path build_part_at(const Path& part, const PartBuilder& build) {
  // Beside the part, so that a large result need not be copied there.
  const TemporaryFolder scratch(part.parent_path());
  const Path lock_file = part.string() + ".lock";
  const Descriptor lock(open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  flock(lock.number(), LOCK_EX);
  if (!is_intact(part)) {
    drop_if_present(part);
    const Path made = build(scratch.path());
    if (made.empty()) return {};
    fs::rename(made, part);
    fs::remove_all(hash_file_of(part));
    write_file(hash_file_of(part), hash_of_part(part));
    drop_oldest(part.parent_path());
  }
  unlink(lock_file.c_str());
  return part;
}

/// For the parts that the cache could not take. They last as long as the process.
const Path& spare_parts_folder() {
  static const TemporaryFolder folder;
  return folder.path();
}

}  // namespace

void drop_oldest(const Path& folder) {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    Path path;
  };
  // Another process may be dropping the same entries.
  std::error_code gone;
  std::vector<Entry> entries;
  for (const auto& file : fs::directory_iterator(folder, gone)) {
    Entry entry{file.last_write_time(gone), file.file_size(gone), file.path()};
    if (!gone) entries.push_back(std::move(entry));
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  std::uintmax_t total = 0;
  for (const Entry& entry : entries) {
    total += entry.bytes;
    if (total > max_cache_bytes) fs::remove(entry.path, gone);
  }
}

std::optional<Build> find_cached_build(const std::string& key) {
  const Path file = programs_folder() / key;
  std::error_code missing;
  if (!fs::exists(fs::symlink_status(file, missing))) return std::nullopt;
  std::string entry;
  try {
    entry = read_file(file);
  } catch (const InputError&) {
    entry.clear();
  }
  const std::string_view fields = std::string_view(entry).substr(std::min(hash_length, entry.size()));
  if (!entry.starts_with(content_hash({key, fields}))) {
    drop_if_present(file);
    return std::nullopt;
  }
  mark_as_used(file);

  RecordReader record(fields);
  Build build{record.text(), record.text(), record.text(), record.text(), record.text(), record.text()};
  while (!record.at_end()) build.handles.push_back({record.number(), record.number(), record.text()});
  return build;
}

void cache_build(const std::string& key, const Build& build) {
  RecordWriter record;
  record.text(build.compiler).text(build.launcher).text(build.ptx).text(build.cubin).text(build.ptxas_log);
  record.text(build.left_out_for);
  for (const HostHandle& handle : build.handles) record.number(handle.address).number(handle.size).text(handle.symbol);
  try {
    write_file(programs_folder() / key, content_hash({key, record.bytes()}) + record.bytes());
  } catch (const EnvironmentError&) {
    return note_unwritable_cache();
  }
  drop_oldest(programs_folder());
}

Path built_once(const std::string& name, const PartBuilder& build) {
  static std::atomic<bool> has_spare_parts;
  Path part = cache_folder() / "parts-1" / name;
  if (is_intact(part)) return part;
  if (has_spare_parts && is_intact(spare_parts_folder() / name)) return spare_parts_folder() / name;
  try {
    return build_part_at(part, build);
  } catch (const std::runtime_error&) {
    // If the cache was not at fault, this fails in the same way.
    part = build_part_at(spare_parts_folder() / name, build);
  }
  has_spare_parts = true;
  note_unwritable_cache();
  return part;
}

}  // namespace warpsmith
