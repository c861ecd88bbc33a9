#pragma once

#include <string_view>

#include "harness/task/structure.hpp"

namespace warpsmith {

// All of these throw InputError, which names the file as `origin`.

/// Fills a table, and refuses a value that its type would change by more than rounding.
class TableBuilder {
 public:
  /// It starts as zeros.
  TableBuilder(std::string origin, DType dtype, std::vector<std::int64_t> extents);

  void set(std::size_t index, double value);

  ValueTable table;
};

/// A matrix as its entries, by row and then by column, with none twice.
struct SparseMatrix {
  struct Entry {
    std::int32_t row = 0;
    std::int32_t column = 0;
    double real = 1;
    double imaginary = 0;
  };

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  bool has_values = true;
  bool is_complex = false;
  std::vector<Entry> entries;

  void transpose();
};

/// NumPy's format. Complex numbers get a last extent of 2.
[[nodiscard]] ValueTable parse_npy(std::string_view bytes, const std::string& origin, DType dtype);

/// Matrix Market, with the half that a symmetric file leaves out put back.
[[nodiscard]] SparseMatrix parse_mtx(std::string_view text, const std::string& origin);

/// With zeros where it has no entry.
[[nodiscard]] ValueTable dense_table(const SparseMatrix& matrix, const std::string& origin, DType dtype);

}  // namespace warpsmith
