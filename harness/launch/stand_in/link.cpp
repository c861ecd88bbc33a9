// The channel to the harness, and the launcher's main loop.

#include "link.hpp"

#include <unistd.h>

#include <cstdio>
#include <exception>

namespace warpsmith::stand_in {
namespace {

uint32_t noted_line = 0;

/// With this zone the C library opens no file, so a launcher's log lines can have a time.
[[gnu::constructor(101)]] void use_universal_time() { setenv("TZ", ":", 1); }

template <class Transfer, class Byte>
void transfer_all(Transfer transfer, Byte* data, size_t bytes) {
  while (bytes > 0) {
    const ssize_t done = transfer(protocol::channel, data, bytes);
    if (done <= 0) _exit(125);
    data += done;
    bytes -= done;
  }
}

}  // namespace

uint32_t take_line() {
  const uint32_t line = noted_line;
  noted_line = 0;
  return line;
}

Reply ask(Message message, const void* payload, size_t bytes) {
  if (message.line == 0 && message.request >= Request::allocate) message.line = take_line();
  message.payload_bytes = bytes;
  transfer_all(write, reinterpret_cast<const char*>(&message), sizeof message);
  transfer_all(write, static_cast<const char*>(payload), bytes);
  transfer_all(read, reinterpret_cast<char*>(&message), sizeof message);
  Reply reply{message.words, Payload(message.payload_bytes)};
  transfer_all(read, reply.payload.data(), reply.payload.size());
  return reply;
}

cudaError_t tell(const Message& message, const void* payload, size_t bytes) {
  ask(message, payload, bytes);
  return cudaSuccess;
}

cudaError_t fail(const char* why) { return tell({Request::fail}, why, strlen(why)); }
cudaError_t refuse(const char* what) { return tell({Request::unsupported}, what, strlen(what)); }

cudaError_t refuse(const char* what, int number) {
  std::array<char, 96> text{};
  snprintf(text.data(), text.size(), "%s %d", what, number);
  return refuse(text.data());
}

protocol::DeviceFacts device_facts() {
  protocol::DeviceFacts facts{};
  memcpy(&facts, ask({Request::describe_device}).payload.data(), sizeof facts);
  return facts;
}

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

// NOLINTBEGIN(readability-identifier-naming): the linker's names.
extern "C" {

// The task's call, which the harness appends to the user's file.
void warpsmith_call(const uint64_t* arguments);

cudaStream_t warpsmith_stream() { return reinterpret_cast<cudaStream_t>(warpsmith::protocol::callers_stream); }

// A launcher built the fast way gives the line of each CUDA call before it.
void warpsmith_line(int line) { noted_line = line; }

void warpsmith_refuse(const char* what) { refuse(what); }

// A sandbox allows no signals.
void __wrap_abort() { _exit(warpsmith::protocol::aborted_status); }

// The linker sends the start-up code here, so that the user's own `main` can stay in the file.
int __wrap_main() {
  for (;;) {
    const Payload arguments = ask({Request::next_call}).payload;
    try {
      warpsmith_call(reinterpret_cast<const uint64_t*>(arguments.data()));
    } catch (const std::exception& error) {
      std::array<char, 400> text{};
      snprintf(text.data(), text.size(), "the launcher throws: %s", error.what());
      fail(text.data());
    }
    return_host_tensors();
    check_staging(false);
    finish_downloads();
  }
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
