#include "support/connection.h"

#include "support/files.h"

#include <absl/strings/numbers.h>

#include <cstring>
#include <openssl/pem.h>
#include <unistd.h>

namespace looptune {
namespace {

std::string readNeeded(const std::filesystem::path &file) {
  if (access(file.c_str(), R_OK) != 0)
    throw std::runtime_error("TLS needs " + file.string() + ": " + std::strerror(errno));
  return readFile(file);
}

template <typename T>
std::unique_ptr<T, void (*)(T *)> parse(const std::string &text,
                                        T *(*read)(BIO *, T **, pem_password_cb *, void *), void (*free)(T *),
                                        const std::string &complaint) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> in(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  const auto noPassword = [](char *, int, int, void *) { return -1; };
  std::unique_ptr<T, void (*)(T *)> parsed(read(in.get(), nullptr, noPassword, nullptr), free);
  if (!parsed)
    throw std::runtime_error(complaint);
  return parsed;
}

} // namespace

bool isHostAndPort(std::string_view address) {
  const std::size_t colon = address.rfind(':');
  unsigned port = 0;
  return colon != std::string_view::npos && colon > 0 && address.find('/') == std::string_view::npos &&
         !address.starts_with("unix:") && !address.starts_with("unix-abstract:") &&
         absl::SimpleAtoi(std::string(address.substr(colon + 1)), &port) && port <= UINT16_MAX;
}

// gRPC reports each of these faults as no more than a failed handshake.
TlsFiles TlsFiles::read(const std::filesystem::path &folder) {
  const std::string authority = readNeeded(folder / "ca.pem");
  const std::string certificate = readNeeded(folder / "cert.pem");
  const std::string key = readNeeded(folder / "key.pem");
  const auto path = [&](const char *name) { return (folder / name).string(); };
  parse(authority, PEM_read_bio_X509, X509_free, path("ca.pem") + " is not a certificate in PEM");
  const auto own =
      parse(certificate, PEM_read_bio_X509, X509_free, path("cert.pem") + " is not a certificate in PEM");
  const auto secret = parse(key, PEM_read_bio_PrivateKey, EVP_PKEY_free,
                            path("key.pem") + " is not a key in PEM with no passphrase");
  if (X509_check_private_key(own.get(), secret.get()) != 1)
    throw std::runtime_error(path("key.pem") + " is not the key of " + path("cert.pem"));
  if (X509_cmp_current_time(X509_get0_notAfter(own.get())) < 0)
    throw std::runtime_error(path("cert.pem") + " has expired");
  return {authority, certificate, key};
}

} // namespace looptune
