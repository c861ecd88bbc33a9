#include <fmt/core.h>

#include <map>

#include "harness/emulator/decode/function_builder.hpp"
#include "harness/emulator/instructions/families.hpp"
#include "harness/emulator/instructions/lanewise.hpp"
#include "harness/emulator/instructions/matrix/product.hpp"
#include "harness/emulator/run/findings.hpp"

// From Turing on, a wmma fragment is the fragments of the mma instructions that ptxas makes of it, one after another.
// m8n32k16 runs as its transpose, m32n8k16, so that its A and B change places.
namespace warpsmith::emulator {
namespace {

using std::uint32_t;
using std::uint64_t;

enum class Role : std::uint8_t { a, b, sum };

constexpr std::size_t half_factor_registers = 8;  ///< As Volta needed. Later GPUs repeat what they hold.

bool is_turned(const Product& shape) { return shape.m < shape.n; }

bool is_known(const Product& shape, Role role, Element element) {
  const auto is = [&](unsigned m, unsigned n, unsigned k) { return shape.m == m && shape.n == n && shape.k == k; };
  const bool is_sum = role == Role::sum;
  if (is(16, 16, 8)) return element == (is_sum ? Element::f32 : Element::tf32);
  if (is(8, 8, 4)) return element == Element::f64;
  if (is(8, 8, 32) || is(8, 8, 128)) return is_sum ? element == Element::s32 : bits_in(element) * shape.k == 128;
  if (!is(16, 16, 16) && !is(32, 8, 16) && !is(8, 32, 16)) return false;
  if (is_sum) return element == Element::f16 || element == Element::f32 || element == Element::s32;
  return bits_in(element) == 16 || element == Element::s8 || element == Element::u8;
}

Fragment fragment_of(Decoder& decoder, const Product& shape, Role role, Element element) {
  if (!is_known(shape, role, element)) decoder.refuse("it has no such shape for this type");
  const unsigned m = std::max<unsigned>(shape.m, shape.n);
  const unsigned n = std::min<unsigned>(shape.m, shape.n);
  if (role == Role::sum) return sum_fragment(element, m, n);
  return (role == Role::a) != is_turned(shape) ? left_fragment(element, m, shape.k)
                                               : right_fragment(element, n, shape.k);
}

std::size_t registers_named(const Fragment& fragment, Role role) {
  return role != Role::sum && fragment.element == Element::f16 ? half_factor_registers : fragment.registers();
}

/// What a matrix in memory must be aligned to. It fits Instruction::immediate.
struct Placement {
  std::uint8_t displacement = 0;  ///< Only its lower bits matter.
  std::uint8_t alignment = 0;
  std::uint16_t element_bits = 0;
};

/// in[0] is the address and in[1] the stride, in elements.
void check_placement(Warp& warp, const Instruction& instruction, Mask /*lanes*/) {
  const auto placement = std::bit_cast<Placement>(static_cast<uint32_t>(instruction.immediate));
  const auto* addresses = warp.row<uint64_t>(instruction.in[0]);
  const uint32_t* strides = warp.words(instruction.in[1]);
  for (unsigned lane = 1; lane < warp_size; ++lane) {
    if (addresses[lane] == addresses[0] && strides[lane] == strides[0]) continue;
    fail(warp, instruction, lane, Verdict::sync_error,
         "gives wmma another address or stride than lane 0 of its warp does; all 32 lanes must give the same");
  }
  if (const uint64_t excess = (addresses[0] + placement.displacement) % placement.alignment; excess != 0) {
    fail(warp, instruction, 0, Verdict::memory_error,
         fmt::format("gives wmma a misaligned matrix: it starts {} bytes past a multiple of {}", excess,
                     placement.alignment));
  }
  if (const unsigned multiple = 8U * placement.alignment / placement.element_bits; strides[0] % multiple != 0) {
    fail(warp, instruction, 0, Verdict::memory_error,
         fmt::format("gives wmma a misaligned matrix: its stride of {} elements is not a multiple of {}", strides[0],
                     multiple));
  }
}

/// wmma.load and wmma.store, as the plain accesses that each lane makes.
class FragmentTransfer {
 public:
  FragmentTransfer(Decoder& decoder, Role role, std::size_t address_index)
      : decoder_(decoder),
        role_(role),
        shape_(take_shape(decoder)),
        fragment_(fragment_of(decoder, shape_, role, take_element(decoder))),
        bits_(bits_in(fragment_.element)),
        place_(decoder.reference(address_index, take_space(decoder))) {
    const bool is_row_major = decoder.require_one_of({"row", "col"}) == 0;
    lines_are_contiguous_ = is_row_major == (role == Role::a || (role == Role::sum && !is_turned(shape_)));
    if (!lines_are_contiguous_ && bits_ < 8) decoder.refuse("it has no such layout for this type");
    const unsigned extent = lines_are_contiguous_ ? fragment_.length : fragment_.lines;
    stride_ = decoder.argument_count() > 2 ? decoder.source(2, Type::b32) : decoder.literal(extent);
    gather_warp(decoder);
    order_lanes(decoder);
    if (place_.base.width == Width::word) place_.base = widened(decoder, place_.base, false);
    const Placement placement{static_cast<std::uint8_t>(place_.displacement),
                              static_cast<std::uint8_t>(std::min(extent * bits_ / 8, 16U)),
                              static_cast<std::uint16_t>(bits_)};
    decoder.emit(check_placement, {}, {place_.base, stride_}).immediate = std::bit_cast<uint32_t>(placement);
    find_own_corner();
  }

  void load() {
    const std::vector<Operand> registers =
        result_registers(decoder_, 0, fragment_.element, registers_named(fragment_, role_));
    for_each_block(registers, [&](std::span<const Operand> own, unsigned line, unsigned place) {
      if (lines_are_contiguous_) return emit_load(decoder_, word_type(), own, at(line, place));
      if (bits_ == 16) return decoder_.assign(own[0], transposed(decoder_, loaded(Type::b32, at(place, line))));
      if (bits_ == 8) return load_bytes(own[0], line, place);
      for (unsigned i = 0; i < own.size(); ++i)
        emit_load(decoder_, word_type(), own.subspan(i, 1), at(place + i, line));
    });
    for (std::size_t i = fragment_.registers(); i < registers.size(); ++i) {
      decoder_.copy(registers[i], registers[i % fragment_.registers()]);
    }
    order_lanes(decoder_);
    decoder_.cost = place_.space == Space::shared ? Cost{.latency = costs::shared_latency}
                                                  : Cost{.waits_for_global = true, .follows_stores = true};
  }

  void store() {
    const std::vector<Operand> registers = source_registers(decoder_, 1, fragment_.element, fragment_.registers());
    for_each_block(registers, [&](std::span<const Operand> own, unsigned line, unsigned place) {
      if (lines_are_contiguous_) return emit_store(decoder_, word_type(), own, at(line, place));
      if (bits_ == 16)
        return emit_store(decoder_, Type::b32, std::array{transposed(decoder_, own[0])}, at(place, line));
      for (unsigned i = 0; i < own.size(); ++i)
        emit_store(decoder_, word_type(), own.subspan(i, 1), at(place + i, line));
    });
    order_lanes(decoder_);
    decoder_.cost = {.latency = 4, .stores_global = place_.space != Space::shared};
  }

 private:
  [[nodiscard]] Type word_type() const { return bits_ == 64 ? Type::b64 : Type::b32; }

  template <class Visit>
  void for_each_block(std::span<const Operand> registers, Visit visit) const {
    const std::size_t count = fragment_.run / Fragment::per_register(fragment_.element);
    fragment_.for_each_block([&](unsigned line, unsigned place) {
      visit(registers.first(count), line, place);
      registers = registers.subspan(count);
    });
  }

  /// Moves the address to what the lane accesses of the first block. Halves move as whole blocks, and are transposed.
  void find_own_corner() {
    const bool goes_along = lines_are_contiguous_ || bits_ == 16;
    const Operand lane = decoder_.function().owner().special_register("%laneid").value();
    const auto distance = [](uint32_t own, uint32_t stride, uint32_t run, bool along) {
      const uint64_t line = own / Fragment::block_runs;
      const uint64_t place = own % Fragment::block_runs * run;
      return along ? line * stride + place : place * stride + line;
    };
    const Operand elements = scalar_value_of(
        decoder_, distance, {lane, stride_, decoder_.literal(fragment_.run), decoder_.flag(goes_along)});
    place_.base =
        value_of(decoder_, [](uint64_t base, uint64_t count, uint32_t bits) { return base + count * bits / 8; },
                 {place_.base, elements, decoder_.literal(bits_)});
    row_starts_[0] = place_.base;
  }

  /// The lane's address, so many strides and elements further on.
  Reference at(unsigned strides, unsigned elements) {
    Operand& start = row_starts_[strides];
    if (!start.exists()) {
      start = value_of(decoder_,
                       [](uint64_t base, uint32_t stride, uint32_t bytes) { return base + uint64_t{stride} * bytes; },
                       {place_.base, stride_, decoder_.literal(strides * bits_ / 8)});
    }
    return {start, place_.displacement + elements * bits_ / 8, place_.space};
  }

  Operand loaded(Type type, const Reference& from) {
    const Operand word = decoder_.temporary(Width::word);
    emit_load(decoder_, type, std::array{word}, from);
    return word;
  }

  void load_bytes(Operand to, unsigned line, unsigned place) {
    const auto byte = [&](unsigned i) { return loaded(Type::b8, at(place + i, line)); };
    emit_vector(decoder_, [](uint32_t a, uint32_t b, uint32_t c, uint32_t d) { return a | b << 8 | c << 16 | d << 24; },
                to, {byte(0), byte(1), byte(2), byte(3)});
  }

  Decoder& decoder_;
  Role role_;
  Product shape_;
  Fragment fragment_;
  unsigned bits_;
  Reference place_;
  bool lines_are_contiguous_ = false;
  Operand stride_;
  std::map<unsigned, Operand> row_starts_;
};

void decode_wmma_product(Decoder& decoder) {
  Product product = take_shape(decoder);
  // The loads have already seen to the layouts.
  for (int factor = 0; factor < 2; ++factor) std::ignore = decoder.require_one_of({"row", "col"});
  product.d = take_element(decoder);
  product.c = take_element(decoder);
  if (const std::optional<Element> b = take_optional_element(decoder)) {
    product.a = product.c;
    product.b = *b;
    product.c = take_element(decoder);
  }
  take_options(decoder, product);
  const auto sources = [&](std::size_t index, Role role, Element element) {
    const Fragment fragment = fragment_of(decoder, product, role, element);
    std::vector<Operand> registers = source_registers(decoder, index, element, registers_named(fragment, role));
    registers.resize(fragment.registers());
    return registers;
  };
  ProductOperands operands{
      result_registers(decoder, 0, product.d, fragment_of(decoder, product, Role::sum, product.d).registers()),
      sources(1, Role::a, product.a), sources(2, Role::b, product.b), sources(3, Role::sum, product.c)};
  if (is_turned(product)) {
    std::swap(operands.a, operands.b);
    const Product written = product;
    product.a = written.b;
    product.b = written.a;
    product.m = static_cast<std::uint8_t>(written.n);
    product.n = written.m;
  }
  gather_warp(decoder);
  emit_product(decoder, product, std::move(operands), handler_for(product));
}

}  // namespace

void decode_wmma(Decoder& decoder) {
  const std::size_t operation = decoder.require_one_of({"load", "store", "mma"});
  if (operation == 2) return decode_wmma_product(decoder);
  if (operation == 0) {
    return FragmentTransfer(decoder, static_cast<Role>(decoder.require_one_of({"a", "b", "c"})), 1).load();
  }
  std::ignore = decoder.require_one_of({"d"});
  FragmentTransfer(decoder, Role::sum, 0).store();
}

}  // namespace warpsmith::emulator
