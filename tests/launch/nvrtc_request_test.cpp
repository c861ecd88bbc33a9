// What warpsmith-nvrtc does, in this process, since no sanitizer can watch that program in its sandbox.

#include <gmock/gmock.h>

#include "harness/compile/nvrtc_process.hpp"
#include "harness/compile/record.hpp"

namespace warpsmith::nvrtc_request_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class NvrtcRequest : public testing::Test {
 protected:
  NvrtcRequest() { std::filesystem::current_path(folder_.path()); }
  ~NvrtcRequest() override { std::filesystem::current_path(start_); }

  /// Returns the exit status.
  static int serve(std::string_view header) {
    RecordWriter request;
    request.text("#include \"value.h\"\n__global__ void put(int* x) { *x = value; }").text("put.cu");
    request.texts({"-arch=sm_90"}).texts({"put"}).text("value.h").text(header);
    write_file(std::filesystem::absolute("request"), request.bytes());
    return serve_nvrtc_request();
  }

 private:
  Path start_ = std::filesystem::current_path();
  TemporaryFolder folder_;
};

TEST_F(NvrtcRequest, GivesPtxACubinAndSymbolsOrFails) {
  ASSERT_EQ(serve("constexpr int value = 4711;"), 0);
  const std::string bytes = read_file("reply");
  RecordReader reply(bytes);
  EXPECT_THAT(reply.text(), HasSubstr("4711"));
  EXPECT_THAT(reply.text(), HasSubstr("ELF"));
  EXPECT_THAT(reply.texts(), ElementsAre("_Z3putPi"));
  EXPECT_EQ(serve(""), 1);
}

}  // namespace
}  // namespace warpsmith::nvrtc_request_test
