#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

namespace warpsmith::emulator {

/// A hash table from non-zero keys, flat because it is consulted for every memory request.
template <class Value>
class AddressMap {
 public:
  Value& operator[](std::uint64_t key) {
    Entry& entry = entry_for(key);
    return entry.key == key ? entry.value : insert(entry, key);
  }

  /// Null if the key is absent.
  [[nodiscard]] Value* find(std::uint64_t key) {
    Entry& entry = entry_for(key);
    return entry.key == key ? &entry.value : nullptr;
  }

  /// Keeps its room, unless that is far more than was used.
  void clear() {
    const std::size_t room = std::max<std::size_t>(std::bit_ceil(4 * size_), 16);
    if (entries_.size() > 4 * room) {
      entries_.resize(room);
      shift_ = 64 - std::countr_zero(room);
    }
    for (Entry& entry : entries_) entry = {};
    size_ = 0;
  }

  template <class Visit>
  void for_each(Visit visit) const {
    for (const Entry& entry : entries_) {
      if (entry.key != 0) visit(entry.key, entry.value);
    }
  }

  /// Call before adding another map's keys. They come in hash order, and would pile up in a smaller table.
  void make_room_for(const AddressMap& other) {
    while (2 * (size_ + other.size_) >= entries_.size()) grow();
  }

 private:
  struct Entry {
    std::uint64_t key = 0;
    Value value{};
  };

  /// The key's entry, or the empty one that it would take.
  Entry& entry_for(std::uint64_t key) {
    std::size_t index = (key * 0x9e3779b97f4a7c15) >> shift_;
    while (entries_[index].key != key && entries_[index].key != 0) index = (index + 1) & (entries_.size() - 1);
    return entries_[index];
  }

  [[gnu::noinline]] Value& insert(Entry& empty, std::uint64_t key) {
    if (2 * size_ >= entries_.size()) {
      grow();
      return (*this)[key];
    }
    ++size_;
    empty.key = key;
    return empty.value;
  }

  void grow() {
    std::vector<Entry> old(2 * entries_.size());
    old.swap(entries_);
    --shift_;
    size_ = 0;
    for (Entry& entry : old) {
      if (entry.key != 0) (*this)[entry.key] = std::move(entry.value);
    }
  }

  std::vector<Entry> entries_{16};
  int shift_ = 60;
  std::size_t size_ = 0;
};

}  // namespace warpsmith::emulator
