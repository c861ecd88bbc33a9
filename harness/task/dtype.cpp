#include "harness/task/dtype.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <cstring>

#include "harness/base/small_float.hpp"
#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

template <class T>
void encode_native(std::span<const double> values, std::byte* to) {
  for (const double value : values) {
    const auto narrow = static_cast<T>(value);
    std::memcpy(to, &narrow, sizeof(T));
    to += sizeof(T);
  }
}

template <class T>
void decode_native(const std::byte* from, std::span<double> values) {
  for (double& value : values) {
    T narrow;
    std::memcpy(&narrow, from, sizeof(T));
    value = static_cast<double>(narrow);
    from += sizeof(T);
  }
}

template <class Bits, const SmallFloat& format>
void encode_small(std::span<const double> values, std::byte* to) {
  for (const double value : values) {
    const auto bits = static_cast<Bits>(format.encode(value));
    std::memcpy(to, &bits, sizeof(Bits));
    to += sizeof(Bits);
  }
}

template <class Bits, const SmallFloat& format>
void decode_small(const std::byte* from, std::span<double> values) {
  decode_native<Bits>(from, values);
  for (double& value : values) value = format.decode(static_cast<std::uint32_t>(value));
}

struct Row {
  DTypeInfo info;
  std::string_view spellings;  ///< Each between spaces.
  void (*encode)(std::span<const double>, std::byte*);
  void (*decode)(const std::byte*, std::span<double>);
};

template <class T>
constexpr Row native(DTypeInfo info, std::string_view spellings) {
  return {info, spellings, encode_native<T>, decode_native<T>};
}

template <class Bits, const SmallFloat& format>
constexpr Row small(DTypeInfo info, std::string_view spellings) {
  return {info, spellings, encode_small<Bits, format>, decode_small<Bits, format>};
}

// In the order of DType. The 64-bit integers end at the last value that a double holds.
constexpr std::array rows{
    native<double>({"f64", "double", 8, 52, DBL_MIN, -DBL_MAX, DBL_MAX}, " float64 fp64 double "),
    native<float>({"f32", "float", 4, 23, FLT_MIN, -FLT_MAX, FLT_MAX}, " float32 fp32 float single "),
    small<std::uint16_t, float16>({"f16", "__half", 2, 10, 0x1p-14, -65504, 65504}, " float16 fp16 half __half "),
    small<std::uint16_t, bfloat16>({"bf16", "__nv_bfloat16", 2, 7, FLT_MIN, -0x1.fep127, 0x1.fep127},
                                   " bfloat16 nv_bfloat16 __nv_bfloat16 "),
    small<std::uint8_t, float8_e4m3>({"f8e4m3", "__nv_fp8_e4m3", 1, 3, 0x1p-6, -448, 448},
                                     " float8_e4m3 float8_e4m3fn fp8_e4m3 e4m3 __nv_fp8_e4m3 "),
    small<std::uint8_t, float8_e5m2>({"f8e5m2", "__nv_fp8_e5m2", 1, 2, 0x1p-14, -57344, 57344},
                                     " float8_e5m2 fp8_e5m2 e5m2 __nv_fp8_e5m2 "),
    native<std::int8_t>({"i8", "signed char", 1, 0, 0, INT8_MIN, INT8_MAX}, " int8 int8_t char "),
    native<std::uint8_t>({"u8", "unsigned char", 1, 0, 0, 0, UINT8_MAX}, " uint8 uint8_t uchar byte unsigned_char "),
    native<std::int16_t>({"i16", "short", 2, 0, 0, INT16_MIN, INT16_MAX}, " int16 int16_t short "),
    native<std::uint16_t>({"u16", "unsigned short", 2, 0, 0, 0, UINT16_MAX}, " uint16 uint16_t ushort unsigned_short "),
    native<std::int32_t>({"i32", "int", 4, 0, 0, INT32_MIN, INT32_MAX}, " int32 int32_t int "),
    native<std::uint32_t>({"u32", "unsigned", 4, 0, 0, 0, UINT32_MAX}, " uint32 uint32_t uint unsigned unsigned_int "),
    native<std::int64_t>({"i64", "long", 8, 0, 0, -0x1p63, 0x1p63 - 1024}, " int64 int64_t long long_long "),
    native<std::uint64_t>({"u64", "unsigned long", 8, 0, 0, 0, 0x1p64 - 2048},
                          " uint64 uint64_t size_t unsigned_long unsigned_long_long "),
    native<std::uint8_t>({"bool", "bool", 1, 0, 0, 0, 1}, " boolean "),
};

const Row& row_of(DType dtype) { return rows[static_cast<std::size_t>(dtype)]; }

}  // namespace

const DTypeInfo& info(DType dtype) { return row_of(dtype).info; }

std::optional<DType> dtype_named(std::string_view name) {
  const std::string plain = replace_all(replace_all(lower_case(trim(name)), "torch.", ""), " ", "_");
  const auto* found = std::ranges::find_if(
      rows, [&](const Row& row) { return row.info.name == plain || contains(row.spellings, " " + plain + " "); });
  if (found == rows.end()) return std::nullopt;
  return static_cast<DType>(found - rows.begin());
}

std::vector<std::string> dtype_names() {
  std::vector<std::string> names;
  names.reserve(rows.size());
  for (const Row& row : rows) names.emplace_back(row.info.name);
  return names;
}

void encode(DType dtype, std::span<const double> values, std::byte* to) { row_of(dtype).encode(values, to); }

void decode(DType dtype, const std::byte* from, std::span<double> values) { row_of(dtype).decode(from, values); }

double round_to(DType dtype, double value) {
  std::array<std::byte, 8> bits{};
  encode(dtype, {&value, 1}, bits.data());
  decode(dtype, bits.data(), {&value, 1});
  return value;
}

}  // namespace warpsmith
