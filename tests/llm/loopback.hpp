#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include "harness/base/error.hpp"
#include "harness/base/files.hpp"

namespace warpsmith::llm {

inline sockaddr_in loopback_address(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

/// Negative if nothing listens.
inline Descriptor connect_to_loopback(int port) {
  Descriptor connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = loopback_address(port);
  const bool is_up = connect(connection.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return is_up ? std::move(connection) : Descriptor();
}

/// A socket that holds a free port, and refuses connections until it is told to listen.
struct LoopbackPort {
  LoopbackPort() {
    sockaddr_in address = loopback_address(0);
    socklen_t size = sizeof address;
    auto* const generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(descriptor.number(), generic, size) != 0 || getsockname(descriptor.number(), generic, &size) != 0) {
      throw EnvironmentError("cannot take a port on loopback");
    }
    number = ntohs(address.sin_port);
  }

  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(number); }

  Descriptor descriptor{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  int number = 0;
};

}  // namespace warpsmith::llm
