#include "harness/compile/record.hpp"

namespace warpsmith {

RecordWriter& RecordWriter::number(std::uint64_t value) {
  bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  return *this;
}

RecordWriter& RecordWriter::text(std::string_view value) {
  number(value.size());
  bytes_ += value;
  return *this;
}

RecordWriter& RecordWriter::texts(const std::vector<std::string>& values) {
  number(values.size());
  for (const std::string& value : values) text(value);
  return *this;
}

std::string_view RecordReader::take(std::size_t count) {
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(taken.size());
  return taken;
}

std::uint64_t RecordReader::number() {
  std::uint64_t value = 0;
  take(sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

std::string RecordReader::text() { return std::string(take(number())); }

std::vector<std::string> RecordReader::texts() {
  std::vector<std::string> values;
  for (std::uint64_t left = number(); left > 0 && !at_end(); --left) values.push_back(text());
  return values;
}

}  // namespace warpsmith
