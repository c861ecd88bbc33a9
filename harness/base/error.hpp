#pragma once

#include <stdexcept>

namespace warpsmith {

/// The user's arguments or files are wrong. The message says what, where and what to do. Exit status 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What `read_file` throws past its limit, so that a caller can say what to do.
class FileTooLarge : public InputError {
 public:
  using InputError::InputError;
};

/// Something that the work needs is missing or down: the toolkit, a GPU, a provider, the disk. Exit status 3.
class EnvironmentError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace warpsmith
