#include <fmt/core.h>

#include <cstdio>
#include <cstring>

#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/addresses.hpp"
#include "harness/emulator/run/findings.hpp"
#include "harness/emulator/run/follower.hpp"

// The functions that the driver gives to device code: printf and assert.
namespace warpsmith::emulator {
namespace {

constexpr std::size_t most_printed = std::size_t{1} << 20;
constexpr std::size_t longest_string = 4096;

/// One lane's view of a call.
struct Caller {
  Warp& warp;
  const Instruction& instruction;
  unsigned lane;

  [[nodiscard]] const Call& site() const { return warp.block->grid.kernel.calls[instruction.immediate]; }
  [[nodiscard]] std::byte* place(Slot slot) const { return warp.stack(lane) + warp.frame->local_start + slot.offset; }

  [[nodiscard]] std::uint64_t argument(std::size_t index) const {
    const Slot slot = site().arguments[index];
    std::uint64_t value = 0;
    std::memcpy(&value, place(slot), std::min<std::size_t>(slot.bytes, sizeof value));
    return value;
  }

  /// Reads the next of printf's packed arguments.
  template <class T>
  [[nodiscard]] T next(Address& address) const {
    address = (address + sizeof(T) - 1) & -sizeof(T);
    T value;
    std::memcpy(&value, peek(warp, instruction, lane, address, sizeof(T)), sizeof(T));
    address += sizeof(T);
    return value;
  }

  [[nodiscard]] std::string string(Address address) const {
    if (address == 0) return "(null)";
    std::string text;
    for (char c = next<char>(address); c != '\0' && text.size() < longest_string; c = next<char>(address)) text += c;
    return text;
  }
};

template <class T>
std::string formatted(const std::string& conversion, T value) {
  std::array<char, longest_string> text{};
  std::snprintf(text.data(), text.size(), conversion.c_str(), value);
  return text.data();
}

/// `options` are the flags, width, precision and length. Only a conversion rebuilt from known parts reaches the host's
/// printf, so that `%n` or a huge width cannot hurt it.
std::string convert(const Caller& caller, std::string_view options, char letter, Address& arguments) {
  std::string conversion = "%";
  for (const char c : options) {
    if (c == '*') conversion += std::to_string(caller.next<int>(arguments));
    if (std::string_view("*hlz").find(c) == std::string_view::npos) conversion += c;
  }
  std::size_t digits = 0;
  std::size_t longest = 0;
  for (const char c : conversion) {
    digits = c >= '0' && c <= '9' ? digits + 1 : 0;
    longest = std::max(longest, digits);
  }
  if (longest > 3) conversion.resize(1);
  const auto is_one_of = [letter](std::string_view letters) { return letters.find(letter) != std::string_view::npos; };
  if (is_one_of("fFeEgGaA")) return formatted(conversion + letter, caller.next<double>(arguments));
  if (letter == 's') return formatted(conversion + letter, caller.string(caller.next<Address>(arguments)).c_str());
  if (letter == 'p') return formatted(conversion + 's', fmt::format("{:#x}", caller.next<Address>(arguments)).c_str());
  if (letter == '%') return "%";
  if (!is_one_of("diouxXc")) return fmt::format("%{}{}", options, letter);
  if (letter != 'c' && options.find_first_of("lz") != std::string_view::npos) {
    return formatted(conversion + "ll" + letter, caller.next<long long>(arguments));
  }
  if (letter != 'c') conversion += options.ends_with("hh") ? "hh" : options.ends_with('h') ? "h" : "";
  return formatted(conversion + letter, caller.next<int>(arguments));
}

void print(Warp& warp, const Instruction& instruction, Mask lanes) {
  std::string& printed = *warp.block->grid.printed;
  for (const unsigned lane : Lanes(lanes)) {
    const Caller caller{warp, instruction, lane};
    const std::string format = printed.size() < most_printed ? caller.string(caller.argument(0)) : "";
    Address arguments = caller.argument(1);
    std::uint32_t conversions = 0;
    for (std::size_t at = 0; at < format.size(); ++at) {
      const std::size_t letter =
          format[at] == '%' ? format.find_first_not_of("-+ #0123456789.*hlz", at + 1) : std::string::npos;
      if (letter == std::string::npos) {
        printed += format[at];
        continue;
      }
      printed += convert(caller, std::string_view(format).substr(at + 1, letter - at - 1), format[letter], arguments);
      conversions += format[letter] != '%' ? 1 : 0;
      at = letter;
    }
    printed.resize(std::min(printed.size(), most_printed));
    for (const Slot result : caller.site().results) {
      std::memcpy(caller.place(result), &conversions, std::min<std::size_t>(result.bytes, sizeof conversions));
      if (ValueFollower* follower = warp.block->follower) {
        follower->fill_local(warp, Mask{1} << lane, {warp.frame->local_start + result.offset, result.bytes});
      }
    }
  }
}

void fail_assertion(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Caller caller{warp, instruction, first_lane(lanes)};
  fail(warp, instruction, caller.lane, Verdict::launch_error,
       fmt::format("fails the assertion `{}`", caller.string(caller.argument(0))));
}

}  // namespace

bool decode_builtin_call(Decoder& decoder, std::string_view name, Call call) {
  if ((name != "vprintf" && name != "__assertfail") || call.arguments.size() < 2) return false;
  Kernel& kernel = decoder.kernel();
  kernel.is_order_sensitive |= name == "vprintf";
  decoder.take("uni");
  decoder.cost = costs::branch;
  decoder.emit(name == "vprintf" ? print : fail_assertion, {}, {}).immediate = kernel.calls.size();
  kernel.calls.push_back(std::move(call));
  return true;
}

}  // namespace warpsmith::emulator
