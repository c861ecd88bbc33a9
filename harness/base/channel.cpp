#include "harness/base/channel.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "harness/base/error.hpp"

namespace warpsmith {
namespace {

template <class Byte, class Transfer>
Channel::Status transfer_all(pollfd ready, std::span<Byte> data, Clock::time_point deadline,
                             const std::stop_token& stop, Transfer transfer) {
  while (!data.empty()) {
    const ssize_t count = transfer(ready.fd, data.data(), data.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) {
      data = data.subspan(count);
      continue;
    }
    if (count == 0 || (errno != EAGAIN && errno != EINTR)) return Channel::Status::closed;
    if (stop.stop_requested()) return Channel::Status::stopped;
    if (Clock::now() > deadline) return Channel::Status::late;
    poll(&ready, 1, 50);
  }
  return Channel::Status::done;
}

}  // namespace

std::pair<Channel, Descriptor> Channel::open() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw EnvironmentError(std::string("cannot connect to a child process: ") + std::strerror(errno));
  }
  return {Channel(Descriptor(ends[0])), Descriptor(ends[1])};
}

Channel::Status Channel::send(std::span<const std::byte> data, Clock::time_point deadline) const {
  return transfer_all({end_.number(), POLLOUT, 0}, data, deadline, {}, ::send);
}

Channel::Status Channel::receive(std::span<std::byte> data, Clock::time_point deadline,
                                 const std::stop_token& stop) const {
  return transfer_all({end_.number(), POLLIN, 0}, data, deadline, stop, ::recv);
}

Descriptor memory_file(std::string_view content) {
  Descriptor file(memfd_create("warpsmith", MFD_CLOEXEC));
  if (pwrite(file.number(), content.data(), content.size(), 0) != std::ssize(content)) {
    throw EnvironmentError(std::string("cannot make a file in memory: ") + std::strerror(errno));
  }
  return file;
}

std::string tail_of(const Descriptor& file, std::size_t bytes) {
  const off_t start = std::max<off_t>(lseek(file.number(), 0, SEEK_END) - static_cast<off_t>(bytes), 0);
  std::string tail(bytes, '\0');
  tail.resize(std::max<ssize_t>(pread(file.number(), tail.data(), bytes, start), 0));
  return tail;
}

}  // namespace warpsmith
