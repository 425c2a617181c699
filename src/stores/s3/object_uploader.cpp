#include "stores/s3/object_uploader.h"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <vector>

#include "stores/http_common/retry_gate.h"
#include "util/text.h"

namespace scribed {
namespace {

constexpr std::size_t hash_block_size = 256 * 1024;
// What a compression context and its buffers take, roughly.
constexpr std::size_t upload_memory_size = 4 * 1024 * 1024;

std::string compute_sha256(const HttpFileBody& body, const std::string& path) {
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!context || EVP_DigestInit_ex(context.get(), EVP_sha256(), nullptr) != 1)
    throw Error("OpenSSL cannot compute SHA-256");
  std::string block;
  for (std::uint64_t offset = 0; offset < body.size; offset += block.size()) {
    block.resize(std::min<std::uint64_t>(hash_block_size, body.size - offset));
    if (body.file->read(offset, block) < block.size())
      throw Error("{} was truncated during the upload: expected {} bytes", path, body.size);
    EVP_DigestUpdate(context.get(), block.data(), block.size());
  }
  std::array<unsigned char, 32> digest{};
  EVP_DigestFinal_ex(context.get(), digest.data(), nullptr);
  return fmt::format("{:02x}", fmt::join(digest, ""));
}

/// The `Code` of an error document. The other elements may repeat the request's headers, and so its token.
std::string_view find_error_code(std::string_view body) {
  constexpr std::string_view tag = "<Code>";
  const std::size_t start = body.find(tag);
  if (start == std::string_view::npos) return {};
  body = body.substr(start + tag.size(), 64);
  return body.substr(0, body.find('<'));
}

std::string_view get_content_type(const ObjectSource& source) {
  if (source.compression == Compression::zstd) return "application/zstd";
  if (source.compression == Compression::gzip) return "application/gzip";
  return source.key.ends_with(".jsonl") ? "application/x-ndjson" : "text/plain";
}

void put_object(Environment& env, const S3Options& options, const ObjectSource& source,
                const AwsCredentials& keys, const HttpFileBody& body) {
  std::vector<std::string> headers{fmt::format("Content-Type: {}", get_content_type(source)),
                                   "x-amz-content-sha256: " + compute_sha256(body, source.path)};
  if (!keys.session_token.empty()) headers.push_back("x-amz-security-token: " + keys.session_token);
  const HttpCredentials credentials{keys.access_key_id, keys.secret_access_key, options.region + ":s3"};
  const HttpClientResponse response = options.endpoint.client->get_client(env.clock).send(
      {.method = "PUT",
       .url = options.endpoint.url + replace_all(encode_url_component(source.key), "%2F", "/"),
       .headers = headers,
       .body = body,
       .credentials = &credentials});
  if (response.status / 100 == 2) return;
  const std::string_view code = find_error_code(response.body);
  if (response.status == 401 || response.status == 403 || code == "ExpiredToken")
    options.credentials->invalidate_cache();
  const bool has_wrong_region = response.status / 100 == 3 || code == "AuthorizationHeaderMalformed";
  throw RequestError(fmt::format("cannot upload to bucket {} at {}: HTTP status {}{}{}{}", options.bucket,
                                 options.endpoint.origin, response.status, code.empty() ? "" : " ",
                                 printable(code), has_wrong_region ? "; check region" : ""),
                     response.retry_after);
}

/// Returns the compressed form of `source`, which a failed attempt may have left already.
std::unique_ptr<File> open_compressed_file(Environment& env, const ObjectSource& source, File& plain,
                                           const std::string& path) {
  if (!env.files.info(path)) {
    const MemoryReservation reservation(env.memory, upload_memory_size);
    const std::string temporary_path = path + ".tmp";
    env.files.remove(temporary_path);
    compress(source.compression, plain, source.size, *env.files.open(temporary_path, OpenMode::create),
             [] { return true; });
    env.files.rename(temporary_path, path);
  }
  return env.files.open(path, OpenMode::read);
}

}  // namespace

void upload_object(Environment& env, const S3Options& options, const ObjectSource& source) {
  const std::optional<FileInfo> info = env.files.info(source.path);
  if (!info) return;
  if (info->size < source.size)
    throw Error("{} was truncated: expected {} bytes, found {}", source.path, source.size, info->size);
  const AwsCredentials keys = options.credentials->get_credentials(env.clock);
  const std::unique_ptr<File> plain = env.files.open(source.path, OpenMode::read);
  if (source.compression == Compression::none) {
    put_object(env, options, source, keys, {plain.get(), source.size});
  } else {
    const std::string path = source.path + std::string(suffix_of(source.compression));
    const std::unique_ptr<File> compressed = open_compressed_file(env, source, *plain, path);
    put_object(env, options, source, keys, {compressed.get(), compressed->info().size});
    env.files.remove(path);
  }
  env.files.remove(source.path);
}

}  // namespace scribed
