#include "harness/compile/program_cache.hpp"

#include <algorithm>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/folders.hpp"
#include "harness/base/hash.hpp"

// An entry is one file: the hash of the rest, then fields that each start with their length. The version is in the
// folder's name.

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t max_cache_bytes = std::uintmax_t{1} << 30;
constexpr std::size_t hash_length = 32;

Path entries_folder() { return cache_folder() / "programs-1"; }

void append_number(std::string& entry, std::uint64_t number) {
  entry.append(reinterpret_cast<const char*>(&number), sizeof number);
}

void append_text(std::string& entry, const std::string& text) {
  append_number(entry, text.size());
  entry += text;
}

std::uint64_t take_number(std::string_view& rest) {
  std::uint64_t number = 0;
  std::memcpy(&number, rest.data(), sizeof number);
  rest.remove_prefix(sizeof number);
  return number;
}

std::string take_text(std::string_view& rest) {
  const std::size_t size = take_number(rest);
  std::string text(rest.substr(0, size));
  rest.remove_prefix(size);
  return text;
}

void drop_oldest() {
  struct Entry {
    fs::file_time_type used;
    std::uintmax_t bytes;
    Path path;
  };
  // Another process may be dropping the same entries.
  std::error_code gone;
  std::vector<Entry> entries;
  for (const auto& file : fs::directory_iterator(entries_folder(), gone)) {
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

}  // namespace

std::optional<Build> find_cached_build(const std::string& key) {
  const Path file = entries_folder() / key;
  std::string entry;
  try {
    entry = read_file(file);
  } catch (const InputError&) {
    return std::nullopt;
  }
  std::string_view rest = std::string_view(entry).substr(std::min(hash_length, entry.size()));
  if (!entry.starts_with(content_hash({rest}))) return std::nullopt;
  std::error_code read_only;
  fs::last_write_time(file, fs::file_time_type::clock::now(), read_only);

  Build build{take_text(rest), take_text(rest), take_text(rest), take_text(rest), take_text(rest)};
  while (!rest.empty()) build.handles.push_back({take_number(rest), take_number(rest), take_text(rest)});
  return build;
}

void cache_build(const std::string& key, const Build& build) {
  std::string entry;
  for (const std::string* text : {&build.compiler, &build.launcher, &build.ptx, &build.cubin, &build.ptxas_log}) {
    append_text(entry, *text);
  }
  for (const HostHandle& handle : build.handles) {
    append_number(entry, handle.address);
    append_number(entry, handle.size);
    append_text(entry, handle.symbol);
  }
  write_file(entries_folder() / key, content_hash({entry}) + entry);
  drop_oldest();
}

}  // namespace warpsmith
