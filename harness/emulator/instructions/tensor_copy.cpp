#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "harness/emulator/instructions/asynchronous.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/run/bulk_copy.hpp"
#include "harness/launch/tensor_map.hpp"

// TMA in tiled mode. in[0] is the box's address in shared memory, in[1] the tensor map's, in[2] the mbarrier's and
// in[3] the blocks of a multicast. The coordinates are the further operands.
namespace warpsmith::emulator {
namespace {

using MapType = TensorMap::Type;

constexpr std::uint32_t box_alignment = 128;
constexpr std::uint32_t map_alignment = 64;
constexpr std::uint32_t chunk_bytes = 16;  // What a swizzle keeps together.
constexpr std::size_t longest_row = 256 * sizeof(double);
constexpr std::uint64_t largest_box = 1 << 20;

constexpr std::array<std::byte, longest_row> zeros{};

/// 0x7ff7 over and over is a NaN in every float format.
constexpr std::array<std::byte, longest_row> nans = [] {
  std::array<std::byte, longest_row> bytes{};
  for (std::size_t i = 0; i < bytes.size(); ++i) bytes[i] = i % 2 == 0 ? std::byte{0xf7} : std::byte{0x7f};
  return bytes;
}();

void round_to_tf32(std::byte* to, const std::byte* from, std::uint32_t bytes) {
  constexpr std::uint32_t exponent = 0x7f800000;
  for (std::uint32_t at = 0; at < bytes; at += sizeof(float)) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, from + at, sizeof bits);
    if ((bits & exponent) != exponent) bits = (bits + 0xfff + (bits >> 13 & 1)) & ~0x1fffU;
    std::memcpy(to + at, &bits, sizeof bits);
  }
}

TensorMap map_of(const Actor& actor, std::size_t rank) {
  const Located place =
      locate_range(actor.warp, actor.instruction, actor.lane, Space::generic, actor.value(actor.instruction.in[1]),
                   sizeof(TensorMap), map_alignment, AccessKind::load);
  if (place.space == Space::shared || place.space == Space::local) {
    actor.fail(Verdict::memory_error,
               "keeps a tensor map in its own memory; make the parameter `const __grid_constant__`, "
               "or put the map in constant or global memory");
  }
  const std::optional<TensorMap> map =
      read_tensor_map(std::span<const std::byte, sizeof(TensorMap)>(place.host, sizeof(TensorMap)));
  if (!map)
    actor.fail(Verdict::memory_error,
               "uses a tensor map that is not valid, or that cuTensorMapEncodeTiled did not make");
  if (map->rank != rank) {
    actor.fail(Verdict::memory_error, fmt::format("gives {} coordinates to a tensor map of rank {}", rank, map->rank));
  }
  if (map->interleave != TensorMap::Interleave::none) {
    actor.fail(Verdict::unsupported, "uses an interleaved tensor map, which the emulator does not support");
  }
  if (map->box[0] * map->element_bytes() < map->swizzle_bytes()) {
    actor.fail(Verdict::unsupported,
               "uses a box that is narrower than its swizzle, which the emulator does not support");
  }
  return *map;
}

/// One row of a box, along dimension 0. Its bytes from `first` to `end` lie in the tensor.
struct BoxRow {
  std::uint32_t start = 0;  ///< In the box.
  std::uint32_t first = 0;
  std::uint32_t end = 0;
  Located global;  ///< Of byte `first`.
};

/// The part of a tensor that one thread copies.
class Box {
 public:
  Box(const Actor& actor, bool stores) : actor_(actor), map_(map_of(actor, coordinates().size())) {
    std::uint64_t bytes = row_bytes_ = map_.box[0] * map_.element_bytes();
    for (std::size_t dimension = 0; dimension < map_.rank; ++dimension) {
      corner_[dimension] = static_cast<std::int32_t>(actor.word(coordinates()[dimension]));
      if (dimension > 0) bytes *= count(dimension);
      if (stores && corner_[dimension] < 0) {
        actor.fail(
            Verdict::memory_error,
            fmt::format("stores a box at coordinate {}; only a load may start before its tensor", corner_[dimension]));
      }
    }
    if (corner_[0] * map_.element_bytes() % chunk_bytes != 0) {
      actor.fail(Verdict::memory_error,
                 fmt::format("starts a box at a misaligned address: its innermost coordinate, {}, "
                             "must be a multiple of {}",
                             corner_[0], chunk_bytes / map_.element_bytes()));
    }
    bytes_ = static_cast<std::uint32_t>(std::min(bytes, largest_box));
    shared_ = locate_in(actor, Space::shared, actor.value(actor.instruction.in[0]), bytes_, box_alignment,
                        stores ? AccessKind::load : AccessKind::store);
    rows_.reserve(bytes_ / row_bytes_);
    for (std::uint32_t row = 0; row < bytes_ / row_bytes_; ++row) rows_.push_back(find_row(row, stores));
  }

  [[nodiscard]] const TensorMap& map() const { return map_; }
  [[nodiscard]] std::uint32_t bytes() const { return bytes_; }
  [[nodiscard]] std::uint32_t row_bytes() const { return row_bytes_; }
  [[nodiscard]] const Located& shared() const { return shared_; }
  [[nodiscard]] const std::vector<BoxRow>& rows() const { return rows_; }

  /// Calls `visit` with the place in `box`, the first byte and the size of each piece of some bytes of a row.
  /// A swizzle works on the address in shared memory, not on the place in the box.
  template <class Visit>
  void for_each_piece(const Located& box, const BoxRow& row, std::uint32_t first, std::uint32_t end,
                      Visit visit) const {
    const std::uint32_t span = map_.swizzle_bytes();
    while (first < end) {
      const std::uint32_t size = span == 0 ? end - first : std::min(end - first, chunk_bytes - first % chunk_bytes);
      const Address plain = box.start + row.start + first;
      const Address swizzled = span == 0 ? plain : plain ^ (plain >> 3 & (span - chunk_bytes));
      visit(box + (swizzled - box.start), first, size);
      first += size;
    }
  }

 private:
  [[nodiscard]] const std::vector<Operand>& coordinates() const {
    return actor_.warp.block->grid.kernel.operand_lists[actor_.instruction.more].in;
  }

  [[nodiscard]] std::uint32_t count(std::size_t dimension) const {
    return (map_.box[dimension] + map_.steps[dimension] - 1) / map_.steps[dimension];
  }

  [[nodiscard]] BoxRow find_row(std::uint32_t number, bool stores) const {
    BoxRow row{.start = number * row_bytes_};
    Address address = map_.address;
    // The rank has been checked, but g++ 14 cannot see that.
    const std::size_t rank = std::min<std::size_t>(map_.rank, corner_.size());
    for (std::size_t dimension = 1; dimension < rank; ++dimension) {
      const auto index =
          static_cast<std::uint64_t>(corner_[dimension] + number % count(dimension) * map_.steps[dimension]);
      if (index >= map_.extents[dimension]) return row;
      address += index * map_.stride(dimension);
      number /= count(dimension);
    }
    const std::int64_t first = std::max<std::int64_t>(corner_[0], 0);
    const std::int64_t end =
        std::min<std::int64_t>(corner_[0] + map_.box[0], static_cast<std::int64_t>(map_.extents[0]));
    if (first >= end) return row;
    row.first = static_cast<std::uint32_t>(first - corner_[0]) * map_.element_bytes();
    row.end = static_cast<std::uint32_t>(end - corner_[0]) * map_.element_bytes();
    row.global = locate_in(actor_, Space::global, address + first * map_.element_bytes(), row.end - row.first, 1,
                           stores ? AccessKind::store : AccessKind::load);
    return row;
  }

  const Actor& actor_;
  TensorMap map_;
  std::array<std::int64_t, TensorMap::max_rank> corner_{};
  std::uint32_t row_bytes_ = 0;
  std::uint32_t bytes_ = 0;
  Located shared_;
  std::vector<BoxRow> rows_;
};

void load_box(const Box& box, const BulkCopy& copy, const Located& to) {
  const std::byte* pattern = box.map().fills_with_nan != 0 ? nans.data() : zeros.data();
  const Mover mover = box.map().type >= MapType::tf32 ? round_to_tf32 : move_bytes;
  const auto fill = [&](const Located& piece, std::uint32_t /*at*/, std::uint32_t size) {
    copy.fill(piece, pattern, size);
  };
  copy.show_write(to, box.bytes());
  for (const BoxRow& row : box.rows()) {
    box.for_each_piece(to, row, 0, row.first, fill);
    box.for_each_piece(to, row, row.first, row.end, [&](const Located& piece, std::uint32_t at, std::uint32_t size) {
      copy.move(piece, row.global + (at - row.first), size, mover);
    });
    box.for_each_piece(to, row, row.end, box.row_bytes(), fill);
  }
}

void run_load(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const Actor actor{warp, instruction, lane};
    const Box box(actor, false);
    bool has_read = false;
    for (const Receiver& receiver : receivers_of(actor, box.shared(), instruction.in[2], instruction.in[3])) {
      const BulkCopy copy(actor, receiver.barrier, nullptr);
      for (const BoxRow& row : box.rows()) {
        if (!has_read && row.first < row.end) copy.show_read(row.global, row.end - row.first);
      }
      has_read = true;
      load_box(box, copy, receiver.to);
      receiver.barrier->complete_bytes(actor, box.bytes());
    }
  }
}

/// `immediate` is the Update of an instruction that is atomic.
Mover reducer_of(const Actor& actor, const TensorMap& map) {
  constexpr std::array types{Type::u8,  Type::u16, Type::u32,  Type::s32, Type::u64, Type::s64, Type::f16,
                             Type::f32, Type::f64, Type::bf16, Type::f32, Type::f32, Type::f32};
  if (!actor.instruction.ordering.is_atomic) return nullptr;
  const Type type = types.at(static_cast<std::size_t>(map.type));
  const Mover reducer = reducer_for(static_cast<Update>(actor.instruction.immediate), type);
  if (reducer != nullptr) return reducer;
  actor.fail(Verdict::memory_error, fmt::format("has a reduction that a tensor of {} does not allow", name_of(type)));
}

void run_store(Warp& warp, const Instruction& instruction, Mask lanes) {
  for (const unsigned lane : Lanes(lanes)) {
    const Actor actor{warp, instruction, lane};
    const Box box(actor, true);
    const BulkCopy copy(actor, nullptr, reducer_of(actor, box.map()));
    copy.show_read(box.shared(), box.bytes());
    for (const BoxRow& row : box.rows()) {
      if (row.first == row.end) continue;
      copy.show_write(row.global, row.end - row.first);
      box.for_each_piece(box.shared(), row, row.first, row.end,
                         [&](const Located& piece, std::uint32_t at, std::uint32_t size) {
                           copy.move(row.global + (at - row.first), piece, size);
                         });
    }
  }
}

}  // namespace

void decode_tensor_copy(Decoder& decoder) {
  const std::size_t rank = decoder.require_one_of({"1d", "2d", "3d", "4d", "5d"}) + 1;
  decoder.take("tile");
  if (take_bulk_prefetch(decoder)) return;
  const BulkRoute route = take_bulk_route(decoder, 2);
  const bool stores = route.to == Space::global;
  const std::size_t map_index = stores ? 0 : 1;
  const std::vector<ptx::Argument>& parts = decoder.argument(map_index).parts;
  if (parts.size() != 1 || parts[0].parts.size() != rank) decoder.refuse(fmt::format("it needs {} coordinates", rank));
  OperandList coordinates;
  for (const ptx::Argument& coordinate : parts[0].parts)
    coordinates.in.push_back(decoder.source(coordinate, Type::s32));

  const Operand box = generic_address(decoder, 1 - map_index, Space::shared);
  const Operand map = generic_address(decoder, map_index, Space::generic);
  Instruction& instruction =
      decoder.emit(stores ? run_store : run_load, {}, {box, map, route.barrier, route.multicast});
  if (stores && decoder.take("reduce")) {
    instruction.immediate = static_cast<std::uint64_t>(take_update(decoder));
    instruction.ordering.is_strong = instruction.ordering.is_atomic = true;
    decoder.kernel().is_order_sensitive = true;
  }
  decoder.add_operands(std::move(coordinates));
  // A row that is cut off at the tensor's edge may end on any byte.
  note_store(decoder, route.to, stores ? 1 : chunk_bytes);
}

}  // namespace warpsmith::emulator
