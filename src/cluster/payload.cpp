#include "src/cluster/payload.hpp"

#include <array>
#include <nlohmann/json.hpp>

#include "harness/base/text.hpp"
#include "src/cluster/nats_library.hpp"
#include "src/cluster/protocol.hpp"

// nats.c 3.4 has no calls for the object store, which is a layout of a stream: an object is its chunks on one subject,
// and then a description on another. Other NATS clients can list and read what is written here.

namespace warpsmith::cluster {
namespace {

const Stream bucket{"OBJ_warpsmith", {"$O.warpsmith.C.>", "$O.warpsmith.M.>"}};

// nats.c brings OpenSSL with it.
std::string base64_for_urls(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, 0);
  nats_library().get<int(char*, const char*, int)>("EVP_EncodeBlock")(text.data(), bytes.data(),
                                                                      static_cast<int>(bytes.size()));
  return replace_all(replace_all(text, "+", "-"), "/", "_");
}

std::string digest_of(std::string_view bytes) {
  std::array<char, 32> sum{};
  nats_library().get<char*(const char*, std::size_t, char*)>("SHA256")(bytes.data(), bytes.size(), sum.data());
  return "SHA-256=" + base64_for_urls({sum.data(), sum.size()});
}

std::string chunks_of(const std::string& object) { return "$O.warpsmith.C." + checked_token(object); }
std::string description_of(const std::string& object) { return "$O.warpsmith.M." + base64_for_urls(object); }

/// Leaves room for headers, and for the rest of a message.
std::size_t chunk_size(const Connection& connection) {
  return std::min<std::size_t>(connection.message_limit() / 2, 256 << 10);
}

void remove_object(Connection& connection, const std::string& object) {
  connection.purge(bucket, description_of(object));
  connection.purge(bucket, chunks_of(object));
}

}  // namespace

Payload::Payload(Connection& connection, std::string bytes)
    : connection_(connection),
      bytes_(std::move(bytes)),
      object_(bytes_.size() > chunk_size(connection) ? unique_token() : "") {}

Payload::~Payload() {
  if (is_deposited_) discard(connection_, label());
}

Json Payload::label() const { return object_.empty() ? Json{{"bytes", bytes_}} : Json{{"object", object_}}; }

void Payload::deposit() {
  if (object_.empty()) return;
  const std::scoped_lock lock(mutex_);
  connection_.create(bucket);
  if (is_deposited_) {
    // The description is written last, and the chunks are the first to grow too old.
    const bool is_whole =
        connection_.read(bucket, description_of(object_), 0) && connection_.read(bucket, chunks_of(object_), 0);
    if (is_whole) return;
    remove_object(connection_, object_);
  }
  is_deposited_ = true;
  const std::size_t size = chunk_size(connection_);
  std::size_t chunks = 0;
  for (; chunks * size < bytes_.size(); ++chunks) {
    connection_.append(chunks_of(object_), std::string_view(bytes_).substr(chunks * size, size));
  }
  connection_.append(description_of(object_), json_text({{"name", object_},
                                                         {"bucket", "warpsmith"},
                                                         {"nuid", object_},
                                                         {"size", bytes_.size()},
                                                         {"chunks", chunks},
                                                         {"digest", digest_of(bytes_)},
                                                         {"options", {{"max_chunk_size", size}}}}));
}

std::string Payload::open(Connection& connection, const Json& label) {
  if (!label.contains("object")) return label.at("bytes");
  const std::string object = label["object"];
  const std::optional<Connection::Stored> description = connection.read(bucket, description_of(object), 0);
  std::string bytes;
  for (std::uint64_t last = 0; const auto chunk = connection.read(bucket, chunks_of(object), last);) {
    bytes += chunk->bytes;
    last = chunk->sequence;
  }
  if (!description || Json::parse(description->bytes).at("digest") != digest_of(bytes)) {
    throw Outage("the object store has lost " + object);
  }
  return bytes;
}

void Payload::discard(Connection& connection, const Json& label) {
  try {
    if (label.contains("object")) remove_object(connection, label["object"]);
  } catch (const std::runtime_error&) {
    return;  // It will grow too old by itself.
  }
}

}  // namespace warpsmith::cluster
