#include "harness/base/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/base/paths.hpp"

namespace warpsmith {
namespace {

namespace fs = std::filesystem;

/// A device such as /dev/zero has no end.
constexpr std::size_t max_device_bytes = std::size_t{16} << 20;
constexpr int wait_for_writer_ms = 500;
constexpr int max_links_followed = 40;

[[noreturn]] void fail_to_read(const Path& path, std::string_view reason) {
  throw InputError(fmt::format("cannot read {}: {}", path.string(), reason));
}

[[noreturn]] void fail_to_write(const Path& path, std::string_view reason) {
  throw EnvironmentError(fmt::format("cannot write {}: {}", path.string(), reason));
}

void require_within(std::size_t bytes, std::size_t max_bytes, const Path& path) {
  if (bytes <= max_bytes) return;
  const bool in_mib = max_bytes >= 1 << 20;
  throw FileTooLarge(fmt::format("{} is larger than the limit of {} {}", path.string(), max_bytes >> (in_mib ? 20 : 10),
                                 in_mib ? "MiB" : "KiB"));
}

/// True once the pipe has data, or has had a writer.
bool wait_for_writer(const Descriptor& pipe) {
  pollfd waiting{pipe.number(), POLLIN, 0};
  return poll(&waiting, 1, wait_for_writer_ms) > 0;
}

void make_folders(const Path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail_to_write(folder, error.message());
}

bool write_all(int descriptor, std::string_view content) {
  while (descriptor >= 0 && !content.empty()) {
    const ssize_t written = write(descriptor, content.data(), content.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) content.remove_prefix(written);
  }
  return descriptor >= 0;
}

void write_in_place(const Path& path, std::string_view content) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  if (!write_all(file.number(), content)) fail_to_write(path, std::strerror(errno));
}

/// The number of the descriptor that a path such as /dev/stdout stands for, or -1.
int own_descriptor_at(Path path) {
  std::error_code error;
  for (int links = 0; links < max_links_followed && fs::is_symlink(path, error); ++links) {
    if (fs::equivalent(path.parent_path(), "/proc/self/fd", error)) {
      const std::string name = path.filename();
      int number = -1;
      std::from_chars(name.data(), name.data() + name.size(), number);
      return number;
    }
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return -1;
}

/// Writes beside `path` and renames. The file takes the mode and the owner of `replaced`, unless that is null.
void write_and_rename(const Path& path, std::string_view content, const struct stat* replaced) {
  static std::atomic<unsigned> serial;
  const Path partial = path.parent_path() / fmt::format(".partial-{}-{}", getpid(), serial++);
  const int file = open(partial.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file < 0) fail_to_write(path, std::strerror(errno));
  if (replaced != nullptr) {
    // Only root may give a file away, and some file systems have no modes.
    [[maybe_unused]] const int is_refused = fchown(file, replaced->st_uid, replaced->st_gid);
    fchmod(file, replaced->st_mode & 0777);
  }
  int error = write_all(file, content) ? 0 : errno;
  // A network file system reports a full disk only on closing.
  if (close(file) != 0 && error == 0) error = errno;
  if (error == 0 && rename(partial.c_str(), path.c_str()) != 0) error = errno;
  if (error == 0) return;
  unlink(partial.c_str());
  fail_to_write(path, std::strerror(error));
}

void replace_file(const Path& path, std::string_view content, const struct stat& old) {
  // Root may write anything, but the mode says what its user meant.
  if ((old.st_mode & 0222) == 0 || (access(path.c_str(), W_OK) != 0 && errno != ENOENT)) {
    fail_to_write(path, "it is read-only\nhelp: make it writable, or name another file");
  }
  const Path real = real_path(path);
  // Renaming would cut the file off from its other names, and needs a folder that can be written.
  if (old.st_nlink > 1 || access(real.parent_path().c_str(), W_OK) != 0) return write_in_place(path, content);
  write_and_rename(real, content, &old);
}

/// nvcc hands the real path of the folder that it runs in to a shell, between double quotes.
Path temporary_root() {
  const char* chosen = std::getenv("TMPDIR");
  if (chosen == nullptr || *chosen == 0) return "/tmp";
  return real_path(chosen).native().find_first_of("\"$`\\\n") == std::string::npos ? chosen : "/tmp";
}

}  // namespace

std::string read_file(const Path& path, std::size_t max_bytes) {
  // Opening a pipe would otherwise wait for a writer, for ever.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat state {};
  if (file.number() < 0 || fstat(file.number(), &state) != 0) fail_to_read(path, std::strerror(errno));
  if (S_ISDIR(state.st_mode)) fail_to_read(path, "it is a folder; name a file");
  if (S_ISCHR(state.st_mode) || S_ISBLK(state.st_mode)) max_bytes = std::min(max_bytes, max_device_bytes);
  require_within(state.st_size, max_bytes, path);
  const bool is_idle_pipe = S_ISFIFO(state.st_mode) && !wait_for_writer(file);
  fcntl(file.number(), F_SETFL, 0);

  std::string content;
  try {
    content.reserve(state.st_size);
  } catch (const std::bad_alloc&) {
    throw EnvironmentError(
        fmt::format("there is not enough memory to read {}, which has {} MiB", path.string(), state.st_size >> 20));
  }
  std::array<char, 65536> buffer;
  while (const ssize_t count = read(file.number(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) fail_to_read(path, std::strerror(errno));
    if (count > 0) content.append(buffer.data(), count);
    require_within(content.size(), max_bytes, path);
  }
  if (is_idle_pipe && content.empty()) fail_to_read(path, "it is a pipe that nothing writes to; name a file");
  return content;
}

void write_file(const Path& path, std::string_view content) {
  if (const int descriptor = own_descriptor_at(path); descriptor >= 0) {
    // Opening it again would write over what a shell has already sent there.
    std::fflush(stdout);
    if (!write_all(descriptor, content)) fail_to_write(path, std::strerror(errno));
  } else if (struct stat old{}; stat(path.c_str(), &old) == 0) {
    S_ISREG(old.st_mode) ? replace_file(path, content, old) : write_in_place(path, content);
  } else if (std::error_code missing; fs::is_symlink(path, missing)) {
    // As `cp` does: a link in someone else's folder must not choose where a new file is made.
    fail_to_write(path, "it is a link to a file that does not exist\nhelp: remove the link, or name that file");
  } else {
    make_folders(path.parent_path());
    write_and_rename(path, content, nullptr);
  }
}

TemporaryFolder::TemporaryFolder() {
  const Path parent = temporary_root();
  std::string name = fs::absolute(parent) / "warpsmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw EnvironmentError(
        fmt::format("cannot make a temporary folder in {}: {}\nhelp: set TMPDIR to a folder that you "
                    "can write in, and that has room",
                    parent.string(), std::strerror(errno)));
  }
  path_ = name;
}

TemporaryFolder::TemporaryFolder(const Path& parent) {
  make_folders(parent);
  std::string name = fs::absolute(parent) / "warpsmith-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_to_write(parent, std::strerror(errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

}  // namespace warpsmith
