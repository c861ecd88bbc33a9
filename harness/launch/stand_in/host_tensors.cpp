// Tensors that a launcher takes as host memory, to copy to the device and back for itself.
//
// Each stays on the device, where it is checked, and the launcher gets a mirror. Its copies to and from the mirror
// become copies on the device, so that they can be followed and no bus is timed.

#include "link.hpp"

namespace warpsmith::stand_in {
namespace {

struct Mirror {
  uint64_t address;  ///< Of the tensor.
  Payload data;
  Payload unchanged;  ///< What the device holds.

  /// Sends what host code has written, from its first byte to its last.
  void flush() {
    constexpr size_t widest_element = 8;
    if (data == unchanged) return;
    size_t first = 0;
    size_t end = data.size();
    while (data[first] == unchanged[first]) ++first;
    while (data[end - 1] == unchanged[end - 1]) --end;
    first -= first % widest_element;
    while (end % widest_element != 0 && end < data.size()) ++end;
    tell({Request::upload, {address + first}}, &data[first], end - first);
    wait_on_host({Request::synchronize_stream});
    unchanged = data;
  }
};

std::vector<Mirror>& mirrors() {
  static std::vector<Mirror> all;
  return all;
}

Mirror* mirror_at(const void* pointer) {
  for (Mirror& mirror : mirrors()) {
    if (word(pointer) - word(mirror.data.data()) < mirror.data.size()) return &mirror;
  }
  return nullptr;
}

}  // namespace

bool copy_with_host_tensor(void* to, const void* from, size_t bytes, bool to_device, uint32_t stream) {
  const void* host = to_device ? from : to;
  Mirror* mirror = mirror_at(host);
  if (mirror == nullptr) return false;
  mirror->flush();
  const size_t offset = word(host) - word(mirror->data.data());
  const uint64_t tensor = mirror->address + offset;
  enqueue({Request::copy,
           {to_device ? word(to) : tensor, bytes, 1, bytes, to_device ? tensor : word(from), bytes},
           stream});
  if (to_device) return true;
  wait_on_host({Request::synchronize_stream, {}, stream});
  const Payload arrived = ask({Request::peek, {tensor, bytes}}).payload;
  memcpy(&mirror->data[offset], arrived.data(), bytes);
  memcpy(&mirror->unchanged[offset], arrived.data(), bytes);
  return true;
}

void return_host_tensors() {
  for (Mirror& mirror : mirrors()) mirror.flush();
  mirrors().clear();
}

}  // namespace warpsmith::stand_in

using namespace warpsmith::stand_in;

extern "C" void* warpsmith_host_tensor(uint64_t address, uint64_t bytes) {
  for (Mirror& mirror : mirrors()) {
    if (mirror.address == address) return mirror.data.data();
  }
  const Payload data = ask({Request::peek, {address, bytes}}).payload;
  mirrors().push_back({address, data, data});
  return mirrors().back().data.data();
}
