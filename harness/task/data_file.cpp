#include "harness/task/data_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "harness/base/error.hpp"
#include "harness/task/limits.hpp"

namespace warpsmith {

TableBuilder::TableBuilder(std::string origin, DType dtype, std::vector<std::int64_t> extents)
    : table{std::move(origin), dtype, std::move(extents)} {
  auto bytes = static_cast<double>(info(dtype).bytes);
  for (const std::int64_t extent : table.extents) bytes *= static_cast<double>(extent);
  if (!(bytes <= static_cast<double>(max_data_bytes))) {
    throw InputError(fmt::format("{} gives a tensor of {} elements, which is over the limit of 1 GiB; use a part of it",
                                 table.origin, fmt::join(table.extents, " by ")));
  }
  table.bytes.resize(static_cast<std::size_t>(bytes));
}

void TableBuilder::set(std::size_t index, double value) {
  const DTypeInfo& type = info(table.dtype);
  // Values pass through doubles, which hold no larger whole number exactly.
  const bool is_exact = type.is_float() || std::abs(value) < 0x1p53;
  const bool is_held = type.is_float() && !std::isfinite(value) ? std::isnan(value) || table.dtype != DType::f8e4m3
                                                                : value >= type.lowest && value <= type.highest &&
                                                                      (type.is_float() || value == std::floor(value));
  if (!is_held || !is_exact) {
    throw InputError(fmt::format("element {} of {} is {}, which {}", index, table.origin, value,
                                 is_held
                                     ? "is too large; whole numbers must be below 2^53"
                                     : fmt::format("{} does not hold; give the tensor another `dtype`", type.name)));
  }
  const std::uint64_t bits = to_bits(table.dtype, value);
  std::memcpy(&table.bytes[index * type.bytes], &bits, type.bytes);
}

void SparseMatrix::transpose() {
  std::swap(rows, columns);
  for (Entry& entry : entries) std::swap(entry.row, entry.column);
  std::ranges::stable_sort(entries, {}, &Entry::row);
}

ValueTable dense_table(const SparseMatrix& matrix, const std::string& origin, DType dtype) {
  std::vector extents{matrix.rows, matrix.columns};
  if (matrix.is_complex) extents.push_back(2);
  TableBuilder builder(origin, dtype, extents);
  for (const SparseMatrix::Entry& entry : matrix.entries) {
    const std::size_t index = entry.row * matrix.columns + entry.column;
    builder.set(matrix.is_complex ? 2 * index : index, entry.real);
    if (matrix.is_complex) builder.set(2 * index + 1, entry.imaginary);
  }
  return std::move(builder.table);
}

}  // namespace warpsmith
