#pragma once

#include "harness/emulator/decode/decoder.hpp"
#include "harness/emulator/run/copy_queue.hpp"

/// What the asynchronous and cluster instructions need of each other.
namespace warpsmith::emulator {

/// The address operand at `index`, which lies in `space`, as a generic address. Any coordinates in it are left.
[[nodiscard]] Operand generic_address(Decoder& decoder, std::size_t index, Space space);

/// Takes `.release`, `.cluster` and the like, where they make no difference.
void skip_ordering(Decoder& decoder);

void decode_cluster_barrier(Decoder& decoder);
void decode_copy_arrival(Decoder& decoder);  ///< cp.async.mbarrier.arrive

/// What all bulk copies say of their way.
struct BulkRoute {
  Space to = Space::generic;
  Space from = Space::generic;
  Operand barrier;    ///< A generic address, unless the copy belongs to a bulk group.
  Operand multicast;  ///< A bit for each block, if it goes to several.
};

[[nodiscard]] BulkRoute take_bulk_route(Decoder& decoder, std::size_t barrier_index);
[[nodiscard]] bool take_bulk_prefetch(Decoder& decoder);

void decode_bulk_copy(Decoder& decoder);
void decode_tensor_copy(Decoder& decoder);
void decode_remote_store(Decoder& decoder);  ///< st.async and red.async, less `.async`.

/// What an atomic or a reduction does.
enum class Update : std::uint8_t {
  // clang-format off
  add, least, greatest, both, either, differ, exchange, increment, decrement, compare_and_swap,
  // clang-format on
};

[[nodiscard]] Update take_update(Decoder& decoder);

/// Null if there is no such reduction of this type.
[[nodiscard]] Mover reducer_for(Update update, Type type);

struct Reducer {
  Mover move = nullptr;
  Type type{};
};

[[nodiscard]] Reducer take_reducer(Decoder& decoder);

}  // namespace warpsmith::emulator
