#include "harness/emulator/observers/races/knowledge.hpp"

#include <algorithm>
#include <atomic>

namespace warpsmith::emulator::races {
namespace {

constexpr unsigned digit_bits = 3;
constexpr unsigned branches = 1U << digit_bits;

unsigned digit_of(std::uint64_t block, unsigned height) { return (block >> (digit_bits * (height - 1))) % branches; }
bool fits(std::uint64_t block, unsigned height) { return block >> (digit_bits * height) == 0; }

std::uint64_t next_serial() {
  static std::atomic<std::uint64_t> last = 0;
  return last.fetch_add(1, std::memory_order_relaxed) + 1;
}

bool comes_first(const Fact& a, const Fact& b) { return a.actor != b.actor ? a.actor < b.actor : a.time > b.time; }

/// Of sorted facts, keeps each lane's latest.
void drop_implied(std::vector<Fact>& facts) {
  std::size_t kept = 0;
  Mask seen = 0;
  for (Fact fact : facts) {
    const bool is_same_actor = kept > 0 && facts[kept - 1].actor == fact.actor;
    if (!is_same_actor) seen = 0;
    fact.lanes &= ~seen;
    seen |= fact.lanes;
    if (is_same_actor && facts[kept - 1].time == fact.time) {
      facts[kept - 1].lanes |= fact.lanes;
    } else if (fact.lanes != 0) {
      facts[kept++] = fact;
    }
  }
  facts.resize(kept);
}

}  // namespace

struct Knowledge::Node {
  unsigned height = 0;  ///< A leaf's is 0.
  std::array<Tree, branches> children;
  std::vector<Fact> facts;
  std::uint64_t serial = next_serial();

  /// A node that holds nothing more than this one. After a grid sync, every block joins nearly the same two trees.
  mutable std::uint64_t includes = 0;
};

Knowledge::Knowledge(std::uint32_t block, std::vector<Fact> facts) {
  if (facts.empty()) return;
  std::ranges::sort(facts, comes_first);
  drop_implied(facts);
  root_ = std::make_shared<Node>(Node{.facts = std::move(facts)});
  while (!fits(block, root_->height)) {
    Node parent{.height = root_->height + 1};
    parent.children[digit_of(block, parent.height)] = std::move(root_);
    root_ = std::make_shared<Node>(std::move(parent));
  }
}

Knowledge::Tree Knowledge::joined(const Tree& a, const Tree& b) {
  if (!b || a == b) return a;
  if (!a || b->includes == a->serial) return b;
  if (a->includes == b->serial) return a;
  if (a->height < b->height) return joined(b, a);

  Node both{.height = a->height};
  if (a->height > b->height) {
    both.children = a->children;
    both.children[0] = joined(a->children[0], b);
    while (both.children[0]->height + 1 < both.height) {
      both.children[0] = std::make_shared<Node>(Node{both.children[0]->height + 1, {both.children[0]}});
    }
  } else if (a->height > 0) {
    for (unsigned i = 0; i < branches; ++i) both.children[i] = joined(a->children[i], b->children[i]);
  } else {
    both.facts.resize(a->facts.size() + b->facts.size());
    std::ranges::merge(a->facts, b->facts, both.facts.begin(), comes_first);
    drop_implied(both.facts);
  }

  const auto is_all = [&](const Tree& one) {
    return one->height == both.height && one->children == both.children && one->facts == both.facts;
  };
  // The newer is preferred, so that trees with equal contents come to be one.
  const bool is_b = is_all(b) && (b->serial > a->serial || !is_all(a));
  Tree result = is_b ? b : is_all(a) ? a : std::make_shared<Node>(std::move(both));
  result->includes = is_b ? a->serial : b->serial;
  return result;
}

std::span<const Fact> Knowledge::about(std::uint32_t block) const {
  const Node* node = root_.get();
  if (node == nullptr || !fits(block, node->height)) return {};
  while (node != nullptr && node->height > 0) node = node->children[digit_of(block, node->height)].get();
  if (node == nullptr) return {};
  return node->facts;
}

Mask lanes_in(std::span<const Fact> facts, std::uint32_t actor, std::uint32_t time) {
  Mask lanes = 0;
  auto fact = std::ranges::lower_bound(facts, actor, {}, &Fact::actor);
  for (; fact != facts.end() && fact->actor == actor && time < fact->time; ++fact) lanes |= fact->lanes;
  return lanes;
}

}  // namespace warpsmith::emulator::races
