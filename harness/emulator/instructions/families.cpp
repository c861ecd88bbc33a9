#include "harness/emulator/instructions/families.hpp"

#include <unordered_map>

namespace warpsmith::emulator {

const Opcode* find_opcode(std::string_view name) {
  static const auto table = [] {
    std::unordered_map<std::string_view, const Opcode*> rows;
    for (const auto family : families) {
      for (const Opcode& opcode : family()) rows.emplace(opcode.name, &opcode);
    }
    return rows;
  }();
  const auto found = table.find(name);
  return found != table.end() ? found->second : nullptr;
}

}  // namespace warpsmith::emulator
