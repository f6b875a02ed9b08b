// search QUERIES: projects random features, and looks each result up in a random catalogue.
#include "catalogue.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

int main(int argc, char **argv) {
  constexpr std::size_t length = 768;
  std::uint32_t state = 1;
  const auto next = [&] { return static_cast<std::int8_t>((state = (state * 1664525) + 1013904223) >> 24); };
  const auto nextReal = [&] { return static_cast<float>(next()) / 128; };

  Catalogue catalogue{length, std::vector<std::int8_t>(1000 * length)};
  std::vector<float> features(128);
  std::vector<float> matrix(length * features.size());
  std::ranges::generate(catalogue.entries, next);
  std::ranges::generate(matrix, nextReal);

  std::size_t checksum = 0;
  for (long query = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 100; query > 0; --query) {
    std::ranges::generate(features, nextReal);
    checksum = (checksum * 31) + catalogue.nearest(project(matrix, features));
  }
  std::printf("checksum %zx\n", checksum);
}
