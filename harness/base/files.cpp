#include "harness/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

[[noreturn]] void fail_to_write(const Path& path, std::string_view reason) {
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), reason));
}

void make_folders(const Path& folder) {
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) fail_to_write(folder, error.message());
}

bool write_all(const Path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
  if (file.number() < 0) return false;
  while (!content.empty()) {
    const ssize_t written = write(file.number(), content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return true;
}

}  // namespace

std::string read_file(const Path& path, std::size_t max_bytes) {
  const auto unreadable = [&] {
    return InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
  };
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (file.number() < 0) throw unreadable();
  std::string content;
  std::array<char, 65536> buffer;
  while (const ssize_t count = read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw unreadable();
    if (count > 0) content.append(buffer.data(), count);
    if (content.size() > max_bytes) {
      throw InputError(fmt::format("{} is larger than the limit of {} KiB", path.string(), max_bytes / 1024));
    }
  }
  return content;
}

void write_file(const Path& path, std::string_view content) {
  static std::atomic<unsigned> serial;
  std::error_code error;
  // Renaming would replace a device or a pipe, such as /dev/null, by a plain file.
  if (std::filesystem::is_other(path, error)) {
    if (!write_all(path, content)) fail_to_write(path, std::strerror(errno));
    return;
  }
  make_folders(path.parent_path());
  const Path partial = path.parent_path() / fmt::format(".partial-{}-{}", getpid(), serial++);
  if (!write_all(partial, content) || rename(partial.c_str(), path.c_str()) != 0) {
    const std::string reason = std::strerror(errno);
    unlink(partial.c_str());
    fail_to_write(path, reason);
  }
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  make_folders(parent);
  std::string name = parent / "warpsmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_to_write(parent, std::strerror(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace warpsmith
