#include <gmock/gmock.h>

#include <csignal>
#include <cstdlib>

#include "harness/base/files.hpp"
#include "harness/base/process.hpp"

// Tests see no key, endpoint or proxy of the machine, and keep their state in a folder of their own.
int main(int argc, char** argv) {
  for (const std::string& entry : warpsmith::current_environment()) {
    const std::string name = entry.substr(0, entry.find('='));
    for (const char* part : {"_KEY", "_TOKEN", "_BASE_URL", "_PROXY", "_proxy", "OLLAMA_"}) {
      if (name.find(part) != std::string::npos) unsetenv(name.c_str());
    }
  }
  const warpsmith::TemporaryFolder home;
  setenv("WARPSMITH_HOME", home.path().c_str(), 1);
  std::signal(SIGPIPE, SIG_IGN);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
