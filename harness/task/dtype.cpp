#include "harness/task/dtype.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cstdint>
#include <cstring>

#include "harness/base/text.hpp"

namespace warpsmith {
namespace {

struct Row {
  DTypeInfo info;
  std::string_view spellings;  ///< Each between spaces.
};

// In the order of DType. The 64-bit integers end at the last value that a double holds.
constexpr std::array rows{
    Row{{"f64", "double", 8, 52, DBL_MIN, -DBL_MAX, DBL_MAX}, " float64 fp64 double "},
    Row{{"f32", "float", 4, 23, FLT_MIN, -FLT_MAX, FLT_MAX}, " float32 fp32 float single "},
    Row{{"f16", "__half", 2, 10, 0x1p-14, -65504, 65504}, " float16 fp16 half __half "},
    Row{{"bf16", "__nv_bfloat16", 2, 7, FLT_MIN, -0x1.fep127, 0x1.fep127}, " bfloat16 nv_bfloat16 __nv_bfloat16 "},
    Row{{"f8e4m3", "__nv_fp8_e4m3", 1, 3, 0x1p-6, -448, 448},
        " float8_e4m3 float8_e4m3fn fp8_e4m3 e4m3 __nv_fp8_e4m3 "},
    Row{{"f8e5m2", "__nv_fp8_e5m2", 1, 2, 0x1p-14, -57344, 57344}, " float8_e5m2 fp8_e5m2 e5m2 __nv_fp8_e5m2 "},
    Row{{"i8", "signed char", 1, 0, 0, INT8_MIN, INT8_MAX}, " int8 int8_t char "},
    Row{{"u8", "unsigned char", 1, 0, 0, 0, UINT8_MAX}, " uint8 uint8_t uchar byte unsigned_char "},
    Row{{"i16", "short", 2, 0, 0, INT16_MIN, INT16_MAX}, " int16 int16_t short "},
    Row{{"u16", "unsigned short", 2, 0, 0, 0, UINT16_MAX}, " uint16 uint16_t ushort unsigned_short "},
    Row{{"i32", "int", 4, 0, 0, INT32_MIN, INT32_MAX}, " int32 int32_t int "},
    Row{{"u32", "unsigned", 4, 0, 0, 0, UINT32_MAX}, " uint32 uint32_t uint unsigned unsigned_int "},
    Row{{"i64", "long", 8, 0, 0, -0x1p63, 0x1p63 - 1024}, " int64 int64_t long long_long "},
    Row{{"u64", "unsigned long", 8, 0, 0, 0, 0x1p64 - 2048},
        " uint64 uint64_t size_t unsigned_long unsigned_long_long "},
    Row{{"bool", "bool", 1, 0, 0, 0, 1}, " boolean "},
};

const Row& row_of(DType dtype) { return rows[static_cast<std::size_t>(dtype)]; }

}  // namespace

const DTypeInfo& info(DType dtype) { return row_of(dtype).info; }

std::optional<DType> dtype_named(std::string_view name) {
  // Without a prefix such as `torch.`, `np.` or `std::`.
  const std::string plain = replace_all(lower_case(trim(name.substr(name.find_last_of(".:") + 1))), " ", "_");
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

void encode(DType dtype, std::span<const double> values, std::byte* to) {
  for (const double value : values) {
    const std::uint64_t bits = to_bits(dtype, value);
    std::memcpy(to, &bits, info(dtype).bytes);
    to += info(dtype).bytes;
  }
}

void decode(DType dtype, const std::byte* from, std::span<double> values) {
  for (double& value : values) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, from, info(dtype).bytes);
    value = from_bits(dtype, bits);
    from += info(dtype).bytes;
  }
}

}  // namespace warpsmith
