#include "harness/compile/program_cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"
#include "harness/compile/record.hpp"

// An entry is one file: the hash of the rest, then a record. The version is in the folder's name.

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t max_cache_bytes = std::uintmax_t{1} << 30;
constexpr std::size_t hash_length = 32;

Path entries_folder() { return cache_folder() / "programs-1"; }

void mark_as_used(const Path& file) {
  std::error_code read_only;
  fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);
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
  const Path file = entries_folder() / key;
  std::string entry;
  try {
    entry = read_file(file);
  } catch (const InputError&) {
    return std::nullopt;
  }
  const std::string_view fields = std::string_view(entry).substr(std::min(hash_length, entry.size()));
  if (!entry.starts_with(content_hash({fields}))) return std::nullopt;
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
  write_file(entries_folder() / key, content_hash({record.bytes()}) + record.bytes());
  drop_oldest(entries_folder());
}

Path built_once(const std::string& name, const std::function<Path(const Path& scratch)>& build) {
  const Path folder = cache_folder() / "parts-1";
  Path file = folder / name;
  if (!fs::exists(file)) {
    // In the cache, so that a large result need not be copied there.
    const TemporaryFolder scratch(folder);
    const Path lock_file = folder / (name + ".lock");
    const Descriptor lock(open(lock_file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    flock(lock.number(), LOCK_EX);
    if (!fs::exists(file)) {
      const Path made = build(scratch.path());
      if (made.empty()) return {};
      fs::rename(made, file);
      drop_oldest(folder);
    }
    unlink(lock_file.c_str());
  }
  mark_as_used(file);
  return file;
}

}  // namespace warpsmith
