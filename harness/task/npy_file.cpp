#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "harness/base/error.hpp"
#include "harness/base/text.hpp"
#include "harness/task/data_file.hpp"
#include "harness/task/limits.hpp"

namespace warpsmith {
namespace {

std::uint64_t number_in(std::string_view bytes, bool is_big_endian) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    number = number << 8 | static_cast<unsigned char>(bytes[is_big_endian ? i : bytes.size() - 1 - i]);
  }
  return number;
}

class NpyReader {
 public:
  NpyReader(std::string_view bytes, const std::string& origin) : data_(bytes), origin_(origin) {
    constexpr std::string_view magic = "\x93NUMPY";
    if (bytes.starts_with("PK")) fail("is an .npz archive; save the one array with numpy.save");
    if (!bytes.starts_with(magic)) fail("is not a NumPy file; write it with numpy.save");
    take(magic.size());
    const int version = static_cast<unsigned char>(take(2)[0]);
    if (version < 1 || version > 3) fail(fmt::format("has format {}; save it as format 1, 2 or 3", version));
    header_ = take(number_in(take(version == 1 ? 2 : 4), false));
  }

  ValueTable read(DType wanted) {
    const std::string_view order = field("fortran_order");
    if (!order.starts_with("True") && !order.starts_with("False")) fail_header();
    read_type(wanted);
    std::vector<std::int64_t> extents = shape();
    const std::vector<std::int64_t> outer = extents;
    const std::size_t parts = is_complex_ ? 2 : 1;
    if (is_complex_) extents.push_back(2);
    const std::size_t width = info(dtype_).bytes;
    require_bytes(extents, width);
    TableBuilder builder(origin_, wanted, extents);
    for (std::size_t i = 0; i < builder.table.size(); ++i) {
      const std::size_t element = order.starts_with("True") ? in_fortran_order(i / parts, outer) : i / parts;
      const std::uint64_t bits = number_in(data_.substr((element * parts + i % parts) * width, width), is_big_endian_);
      builder.set(i, from_bits(dtype_, bits));
    }
    return std::move(builder.table);
  }

 private:
  [[noreturn]] void fail(const std::string& problem) const { throw InputError(origin_ + " " + problem); }
  [[noreturn]] void fail_header() const { fail("has a damaged header; write it again with numpy.save"); }

  std::string_view take(std::size_t count) {
    if (count > data_.size()) fail("ends inside its header; write it again with numpy.save");
    const std::string_view taken = data_.substr(0, count);
    data_.remove_prefix(count);
    return taken;
  }

  /// The header is a Python dictionary. This is its text from the key's value on.
  [[nodiscard]] std::string_view field(std::string_view key) const {
    const std::size_t colon = header_.find(':', header_.find(key));
    if (colon == std::string_view::npos) fail_header();
    return trim(header_.substr(colon + 1));
  }

  void read_type(DType wanted) {
    std::string_view text = field("descr");
    if (text.starts_with('[')) fail("holds records; save one field as a plain array");
    const std::size_t end = text.empty() ? std::string_view::npos : text.find(text[0], 1);
    if (end == std::string_view::npos || end < 3) fail_header();
    text = text.substr(1, end - 1);
    is_big_endian_ = text[0] == '>';
    if (contains("<>|=", text.substr(0, 1))) text.remove_prefix(1);
    is_complex_ = text[0] == 'c';
    // NumPy has no bfloat16 or fp8 of its own, and saves those of other packages as bare bytes.
    const std::string width = std::to_string(info(wanted).bytes);
    const bool is_foreign = wanted == DType::bf16 || wanted == DType::f8e4m3 || wanted == DType::f8e5m2;
    if (is_foreign && (text == "u" + width || text == "i" + width)) {
      fail(fmt::format("holds integers, which could be values or the bits of {}; save it as float32",
                       info(wanted).name));
    }
    static const std::map<std::string_view, DType> types{
        {"f8", DType::f64}, {"f4", DType::f32}, {"f2", DType::f16},  {"i1", DType::i8},     {"u1", DType::u8},
        {"i2", DType::i16}, {"u2", DType::u16}, {"i4", DType::i32},  {"u4", DType::u32},    {"i8", DType::i64},
        {"u8", DType::u64}, {"c8", DType::f32}, {"c16", DType::f64}, {"b1", DType::boolean}};
    const bool is_bare = is_foreign && text == "V" + width;
    if (!is_bare && !types.contains(text)) {
      fail(
          "holds objects, text, dates or numbers of a rare type; save it with .astype(numpy.float64) or an integer "
          "type");
    }
    dtype_ = is_bare ? wanted : types.at(text);
  }

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    std::string_view text = field("shape");
    if (!text.starts_with('(')) fail_header();
    std::vector<std::int64_t> extents;
    for (text = trim(text.substr(1)); !text.starts_with(')');) {
      std::int64_t extent = 0;
      const auto [end, error] = std::from_chars(text.begin(), text.end(), extent);
      if (error != std::errc() || extent < 0) fail_header();
      extents.push_back(extent);
      if (extents.size() > max_tensor_extents)
        fail(fmt::format("has more than the limit of {} extents; reshape it", max_tensor_extents));
      // Python 2 wrote 3L.
      text.remove_prefix(std::min(text.find_first_not_of("L, ", end - text.begin()), text.size()));
    }
    return extents;
  }

  void require_bytes(const std::vector<std::int64_t>& extents, std::size_t width) const {
    auto bytes = static_cast<double>(width);
    for (const std::int64_t extent : extents) bytes *= static_cast<double>(extent);
    if (bytes == static_cast<double>(data_.size())) return;
    fail(fmt::format("has {} bytes of data, and its header promises {}; write it again with numpy.save", data_.size(),
                     bytes));
  }

  /// The place of the element that has this place in row-major order.
  [[nodiscard]] static std::size_t in_fortran_order(std::size_t index, const std::vector<std::int64_t>& extents) {
    std::size_t place = 0;
    for (std::size_t i = extents.size(); i-- > 0; index /= extents[i]) place = place * extents[i] + index % extents[i];
    return place;
  }

  std::string_view data_;
  std::string_view header_;
  const std::string& origin_;
  DType dtype_ = DType::f32;
  bool is_big_endian_ = false;
  bool is_complex_ = false;
};

}  // namespace

ValueTable parse_npy(std::string_view bytes, const std::string& origin, DType dtype) {
  return NpyReader(bytes, origin).read(dtype);
}

}  // namespace warpsmith
