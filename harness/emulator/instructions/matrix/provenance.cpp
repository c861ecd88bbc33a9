#include "harness/emulator/instructions/matrix/provenance.hpp"

#include <algorithm>
#include <functional>
#include <set>
#include <span>

namespace warpsmith::emulator {
namespace {

using ptx::Argument;
using ptx::Statement;
using std::uint64_t;

/// Of the narrowest type that the instruction names.
uint64_t bits_kept(const Statement& statement) {
  uint64_t bits = 64;
  for (const std::string_view modifier : statement.modifiers) {
    if (const auto type = ptx::type_named(modifier)) bits = std::min<uint64_t>(bits, 8 * bytes_of(*type));
  }
  return bits;
}

class Tracer {
 public:
  Tracer(std::span<const Statement> body, uint64_t address_bit) : body_(body), address_bit_(address_bit) {}

  bool finds_address(const Argument& operand, uint64_t bit) {
    pending_.emplace_back(&operand, bit);
    while (!pending_.empty()) {
      const auto [argument, place] = pending_.back();
      pending_.pop_back();
      if (argument->kind != Argument::Kind::name || !seen_.emplace(argument->name, place).second) continue;
      bool is_variable = !argument->name.starts_with('%');
      for (const Statement& statement : body_) {
        if (!defines(statement, argument->name)) continue;
        is_variable = false;
        if (place < bits_kept(statement)) follow(statement, place);
      }
      if (is_variable && place == address_bit_) return true;
    }
    return false;
  }

 private:
  static bool defines(const Statement& statement, std::string_view name) {
    if (statement.kind != Statement::Kind::instruction || statement.arguments.size() < 2) return false;
    const Argument& result = statement.arguments[0];
    if (result.kind == Argument::Kind::pair) return result.parts.front().name == name;
    return result.kind == Argument::Kind::name && result.name == name;
  }

  void follow(const Statement& statement, uint64_t bit) {
    const std::span<const Argument> sources = std::span(statement.arguments).subspan(1);
    const auto constant = [&](std::size_t i) { return i < sources.size() ? sources[i].number.bits : 0; };
    const auto is = [&](ptx::Names names) { return ptx::is_one_of(statement.name, names); };
    if (const std::vector<Argument>& parts = sources[0].parts; is({"mov"}) && !parts.empty()) {
      const uint64_t each = std::max<uint64_t>(bits_kept(statement) / parts.size(), 1);
      pending_.emplace_back(&parts[bit / each % parts.size()], bit % each);
    } else if (is({"shr"}) || (is({"bfe"}) && bit < constant(2))) {
      pending_.emplace_back(sources.data(), bit + constant(1));
    } else if (is({"shl"})) {
      pending_.emplace_back(sources.data(), bit - constant(1));
    } else if (is({"mov", "cvt", "cvta", "shfl"}) || (is({"and"}) && (constant(1) >> bit & 1) != 0)) {
      pending_.emplace_back(sources.data(), bit);
    } else if (is({"add", "mad", "or", "xor", "selp"})) {
      for (const Argument& source : sources) pending_.emplace_back(&source, bit);
    }
  }

  std::span<const Statement> body_;
  uint64_t address_bit_;
  std::vector<std::pair<const Argument*, uint64_t>> pending_;
  std::set<std::pair<std::string_view, uint64_t>> seen_;
};

}  // namespace

bool holds_address_bit(const ptx::Unit& unit, const Statement& user, const Argument& operand, unsigned bit,
                       unsigned address_bit) {
  const auto holds_user = [&](const ptx::Function& function) {
    return !std::less()(&user, function.body.data()) && std::less()(&user, function.body.data() + function.body.size());
  };
  const auto function = std::ranges::find_if(unit.functions, holds_user);
  return function != unit.functions.end() && Tracer(function->body, address_bit).finds_address(operand, bit);
}

}  // namespace warpsmith::emulator
