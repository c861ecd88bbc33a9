#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

namespace warpsmith {

using Path = std::filesystem::path;

/// The file's bytes. Throws InputError if it cannot be read or is larger than `max_bytes`.
[[nodiscard]] std::string read_file(const Path& path, std::size_t max_bytes = std::size_t{1} << 30);

/// Writes beside the file and renames, so that no reader sees half of it. Makes missing folders. An existing file keeps
/// its mode and its links, and a device or a pipe is written to. Throws EnvironmentError, also for a read-only file.
void write_file(const Path& path, std::string_view content);

/// A new private folder, removed with its contents on destruction.
class TemporaryFolder {
 public:
  /// In $TMPDIR, or else in /tmp. Both throw EnvironmentError.
  TemporaryFolder();
  explicit TemporaryFolder(const Path& parent);
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const Path& path() const { return path_; }

 private:
  Path path_;
};

/// An owned file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int number() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace warpsmith
