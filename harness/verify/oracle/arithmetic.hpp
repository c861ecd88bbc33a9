#pragma once

#include <map>
#include <string_view>

#include "harness/task/float_format.hpp"

namespace warpsmith {

/// Formats, each with the first source line that uses it, or 0.
using FormatLines = std::map<FloatFormat, int>;

/// How a file's device code computes, as far as its PTX shows. It says what to expect and where to look. It never
/// decides a verdict, since code that is never run, or is exact on the data it meets, looks the same.
struct Arithmetic {
  FormatLines rounded;     ///< That results are rounded to.
  FormatLines operated;    ///< Those of them that it does arithmetic in, and does not just convert to.
  FormatLines multiplied;  ///< Of the operands of tensor cores.
  FormatLines summed;      ///< The 16-bit formats that long sums are kept in.
  bool adds_atomically = false;
  bool splits = false;             ///< It takes what a rounding left over, as 3xTF32 does.
  bool narrows_operands = false;   ///< It rounds results to 16 bits, and then stores or multiplies them.
  bool computes_narrowly = false;  ///< It does 16-bit arithmetic, or widens what it has rounded to 16 bits.
  bool has_curves = false;         ///< It divides, takes roots or exponentials, or rounds to whole numbers.

  /// False for code that only moves, compares and selects floats.
  [[nodiscard]] bool computes() const { return !rounded.empty() || !multiplied.empty(); }
};

/// PTX that cannot be parsed is taken for plain fp32 arithmetic.
[[nodiscard]] Arithmetic scan_arithmetic(std::string_view ptx);

}  // namespace warpsmith
