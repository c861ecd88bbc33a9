#pragma once

#include <fmt/core.h>

#include <bit>
#include <functional>
#include <string>
#include <vector>

#include "harness/base/random.hpp"
#include "harness/base/small_float.hpp"

/// Matrices for the tests of tensor cores.
namespace warpsmith::emulator {

/// An element type, by its name in PTX.
struct Format {
  std::string name;

  [[nodiscard]] unsigned bits() const {
    if (name == "e4m3" || name == "e5m2") return 8;
    return static_cast<unsigned>(std::stoi(name.substr(name.find_first_of("0123456789"))));
  }
  [[nodiscard]] bool is_unsigned() const { return name[0] == 'u' || name == "b1"; }

  [[nodiscard]] std::uint64_t encode(double value) const {
    if (name == "f64") return std::bit_cast<std::uint64_t>(value);
    if (name == "f32" || name == "tf32") return std::bit_cast<std::uint32_t>(static_cast<float>(value));
    if (name == "f16" || name == "bf16") return (name == "f16" ? float16 : bfloat16).encode(value);
    if (name[0] == 'e') return (name == "e4m3" ? float8_e4m3 : float8_e5m2).encode(value);
    return static_cast<std::uint64_t>(static_cast<std::int64_t>(value)) & ((std::uint64_t{1} << bits()) - 1);
  }
};

struct Matrix {
  unsigned rows = 0;
  unsigned columns = 0;
  std::vector<double> values = std::vector<double>(std::size_t{rows} * columns);

  [[nodiscard]] double& at(unsigned row, unsigned column) { return values.at(row * columns + column); }
  [[nodiscard]] double at(unsigned row, unsigned column) const { return values.at(row * columns + column); }

  /// Whole numbers so small that no product of such matrices is rounded. Unsigned ones reach their top bit.
  [[nodiscard]] static Matrix drawn(unsigned rows, unsigned columns, const Format& format, Random& random) {
    Matrix matrix{rows, columns};
    const bool is_unsigned = format.is_unsigned();
    const std::uint64_t choices = is_unsigned ? std::uint64_t{1} << format.bits() : 9;
    for (double& value : matrix.values) value = static_cast<double>(random.below(choices)) - (is_unsigned ? 0 : 4);
    return matrix;
  }

  [[nodiscard]] Matrix plus_product(const Matrix& a, const Matrix& b, double scale = 1) const {
    Matrix sum = *this;
    double* sums = sum.values.data();
    for (unsigned i = 0; i < rows; ++i) {
      for (unsigned k = 0; k < a.columns; ++k) {
        const double factor = scale * a.at(i, k);
        const double* row = &b.values[std::size_t{k} * columns];
        for (unsigned j = 0; j < columns; ++j) sums[i * columns + j] += factor * row[j];
      }
    }
    return sum;
  }
};

using Words = std::vector<std::uint32_t>;

/// Puts an element at its place among others of its width.
inline void put(Words& words, std::size_t index, const Format& format, double value) {
  const unsigned bits = format.bits();
  const std::size_t word = index * bits / 32;
  const std::uint64_t encoded = format.encode(value);
  words.resize(std::max(words.size(), word + (bits + 31) / 32));
  words[word] |= static_cast<std::uint32_t>(encoded << (index * bits % 32));
  if (bits == 64) words[word + 1] = static_cast<std::uint32_t>(encoded >> 32);
}

/// Each thread's registers, one thread after another. `element(thread, i)` is the thread's i-th element.
[[nodiscard]] inline Words dealt(unsigned threads, unsigned each, const Format& format,
                                 const std::function<double(unsigned, unsigned)>& element) {
  Words words;
  for (unsigned i = 0; i < threads * each; ++i) put(words, i, format, element(i / each, i % each));
  return words;
}

// The PTX manual's layouts for mma, which wgmma repeats for each warp.
[[nodiscard]] inline Words dealt_a(const Matrix& a, const Format& format, unsigned threads = 32) {
  const unsigned run = std::max(32 / format.bits(), 1U);
  return dealt(threads, a.rows * a.columns / threads, format, [&](unsigned thread, unsigned i) {
    const unsigned row = thread / 32 * 16 + thread % 32 / 4 + i / run % 2 * 8;
    return a.at(row, thread % 4 * run + i % run + i / (2 * run) * 4 * run);
  });
}

[[nodiscard]] inline Words dealt_c(const Matrix& c, const Format& format, unsigned threads = 32) {
  return dealt(threads, c.rows * c.columns / threads, format, [&](unsigned thread, unsigned i) {
    return c.at(thread / 32 * 16 + thread % 32 / 4 + i / 2 % 2 * 8, thread % 4 * 2 + i % 2 + i / 4 * 8);
  });
}

/// A vector of registers in hand-written PTX, which each thread moves to or from its part of an array.
struct Registers {
  char name;
  std::size_t count;
  unsigned bytes = 4;

  [[nodiscard]] std::string vector() const {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) text += fmt::format("{}{}{}", i == 0 ? "{" : ", ", name, i);
    return text + "}";
  }

  /// Declares them, and loads them from the parameter of their name. The thread's number is in `thread`.
  [[nodiscard]] std::string load() const {
    std::string text = fmt::format(
        ".reg .b{2} {0}<{1}>; .reg .b64 at_{0}; ld.param.u64 at_{0}, [p_{0}]; mad.wide.u32 at_{0}, thread, {3}, "
        "at_{0};",
        name, count, 8 * bytes, count * bytes);
    for (std::size_t i = 0; i < count; ++i) {
      text += fmt::format("ld.global.b{2} {0}{1}, [at_{0}+{3}];\n", name, i, 8 * bytes, i * bytes);
    }
    return text;
  }

  [[nodiscard]] std::string store() const {
    std::string text;
    for (std::size_t i = 0; i < count; ++i) {
      text += fmt::format("st.global.b{2} [at_{0}+{3}], {0}{1};\n", name, i, 8 * bytes, i * bytes);
    }
    return text;
  }
};

/// A module whose kernel `k` takes the arrays of a, b, c and d.
[[nodiscard]] inline std::string matrix_kernel(int target, const std::string& body) {
  return fmt::format(
      ".version 8.7\n.target sm_{}\n.address_size 64\n.extern .shared .align 1024 .b8 tiles[];\n"
      ".visible .entry k(.param .u64 p_a, .param .u64 p_b, .param .u64 p_c, .param .u64 p_d) {{\n"
      ".reg .b32 thread; mov.u32 thread, %tid.x;\n{}\n}}\n",
      target, body);
}

}  // namespace warpsmith::emulator
