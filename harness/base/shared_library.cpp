#include "harness/base/shared_library.hpp"

#include <dlfcn.h>

#include "harness/base/error.hpp"

namespace warpsmith {

SharedLibrary::SharedLibrary(const std::string& name_or_path)
    : name_(name_or_path), handle_(dlopen(name_or_path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw EnvironmentError(dlerror());
}

void* SharedLibrary::address_of(const char* name, bool required) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr && required) throw EnvironmentError(name_ + " is too old: it lacks " + name);
  return address;
}

}  // namespace warpsmith
