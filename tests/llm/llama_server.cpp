#include "tests/llm/llama_server.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <thread>

#include "harness/base/random.hpp"
#include "harness/base/text.hpp"
#include "tests/llm/loopback.hpp"

namespace warpsmith::llm {
namespace {

/// Writes version 3 of the GGUF format: a header, named values, the tensors' shapes, and their data.
class ModelFile {
 public:
  void set(std::string_view name, std::uint32_t value) { put(entry(name, u32), value); }
  void set(std::string_view name, float value) { put(entry(name, f32), value); }
  void set(std::string_view name, std::string_view value) { put(entry(name, text), value); }

  template <class Element>
  void set(std::string_view name, std::uint32_t element_type, const std::vector<Element>& values) {
    put(entry(name, list), element_type);
    put(values_, std::uint64_t{values.size()});
    for (const Element& value : values) put(values_, value);
  }

  void add_random_tensor(const std::string& name, const std::vector<std::uint64_t>& extents) {
    ++tensor_count_;
    put(shapes_, std::string_view(name));
    put(shapes_, static_cast<std::uint32_t>(extents.size()));
    std::uint64_t size = 1;
    for (const std::uint64_t extent : extents) {
      put(shapes_, extent);
      size *= extent;
    }
    put(shapes_, std::uint32_t{0});  // Of floats.
    put(shapes_, std::uint64_t{data_.size()});
    for (; size > 0; --size) put(data_, static_cast<float>(0.02 * random_.bell()));
  }

  [[nodiscard]] std::string bytes() const {
    std::string file = "GGUF";
    put(file, std::uint32_t{3});
    put(file, tensor_count_);
    put(file, value_count_);
    file += values_ + shapes_;
    file.resize((file.size() + 31) / 32 * 32);
    return file + data_;
  }

  static constexpr std::uint32_t u32 = 4, i32 = 5, f32 = 6, text = 8, list = 9;

 private:
  template <class Value>
  static void put(std::string& to, const Value& value) {
    if constexpr (std::is_arithmetic_v<Value>) {
      to.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      put(to, std::uint64_t{value.size()});
      to += value;
    }
  }

  std::string& entry(std::string_view name, std::uint32_t type) {
    ++value_count_;
    put(values_, name);
    put(values_, type);
    return values_;
  }

  Random random_{1};
  std::uint64_t value_count_ = 0;
  std::uint64_t tensor_count_ = 0;
  std::string values_;
  std::string shapes_;
  std::string data_;
};

std::string tiny_model() {
  constexpr std::uint32_t width = 64;
  constexpr std::uint32_t hidden = 128;
  std::vector<std::string> tokens{"<unk>", "<s>", "</s>"};
  std::vector<std::int32_t> kinds{2, 3, 3};  // Unknown, and two controls; the rest are bytes.
  for (int byte = 0; byte < 256; ++byte) tokens.push_back(fmt::format("<0x{:02X}>", byte));
  kinds.resize(tokens.size(), 6);

  ModelFile file;
  file.set("general.architecture", "llama");
  file.set("llama.context_length", std::uint32_t{LlamaServer::context_tokens});
  file.set("llama.embedding_length", width);
  file.set("llama.feed_forward_length", hidden);
  file.set("llama.block_count", 1U);
  file.set("llama.attention.head_count", 2U);
  file.set("llama.attention.layer_norm_rms_epsilon", 1e-5F);
  file.set("tokenizer.ggml.model", "llama");
  file.set("tokenizer.ggml.tokens", ModelFile::text, tokens);
  file.set("tokenizer.ggml.token_type", ModelFile::i32, kinds);
  file.add_random_tensor("token_embd.weight", {width, tokens.size()});
  for (const std::string name : {"output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"}) {
    file.add_random_tensor(name + ".weight", {width});
  }
  for (const std::string name : {"q", "k", "v", "output"})
    file.add_random_tensor("blk.0.attn_" + name + ".weight", {width, width});
  for (const std::string name : {"gate", "up"})
    file.add_random_tensor("blk.0.ffn_" + name + ".weight", {width, hidden});
  file.add_random_tensor("blk.0.ffn_down.weight", {hidden, width});
  return file.bytes();
}

std::string grammar_of(const std::string& reply) {
  return "root ::= \"" + replace_all(replace_all(replace_all(reply, "\\", "\\\\"), "\"", "\\\""), "\n", "\\n") + "\"\n";
}

bool is_healthy(int port) {
  const Descriptor connection = connect_to_loopback(port);
  constexpr std::string_view request = "GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n";
  std::string status(12, 0);
  return write(connection.number(), request.data(), request.size()) > 0 &&
         read(connection.number(), status.data(), status.size()) > 0 && status.ends_with("200");
}

}  // namespace

LlamaServer::LlamaServer(const Path& program, const std::string& key, const std::string& reply) {
  write_file(folder_.path() / "model.gguf", tiny_model());
  write_file(folder_.path() / "reply.gbnf", grammar_of(reply));
  const int port = LoopbackPort().number;
  base_url_ = fmt::format("http://127.0.0.1:{}/v1", port);
  const Path log_file = folder_.path() / "log";
  const Descriptor log(open(log_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  Command command{{program,      "--model",
                   "model.gguf", "--grammar-file",
                   "reply.gbnf", "--chat-template",
                   "chatml",     "--api-key",
                   key,          "--offline",
                   "--ctx-size", std::to_string(context_tokens),
                   "--parallel", "1",
                   "--threads",  "1",
                   "--host",     "127.0.0.1",
                   "--port",     std::to_string(port)}};
  command.folder = folder_.path();
  child_.emplace(command, std::vector{-1, log.number(), log.number()});
  for (const auto deadline = deadline_after(Seconds(60)); !is_healthy(port);) {
    if (Clock::now() > deadline) throw EnvironmentError("llama-server did not start:\n" + read_file(log_file));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

}  // namespace warpsmith::llm
