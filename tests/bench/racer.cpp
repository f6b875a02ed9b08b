// Times one function from several shared objects in paired rounds. It shares no code with the tuner.
//   bench-racer FUNCTION ROUNDS ARGUMENT... -- OBJECT...
// An argument is an integer, or `float`, `double`, `index` or `bytes` for a buffer of such random values.
// Prints a line a round: each object's nanoseconds a call.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <dlfcn.h>
#include <iostream>
#include <numeric>
#include <random>
#include <tuple>
#include <vector>

namespace {

/// Integers and pointers travel in the same registers, so this calls any kernel of the corpus.
using Arguments = std::array<std::intptr_t, 6>;
using Kernel = void (*)(std::intptr_t, std::intptr_t, std::intptr_t, std::intptr_t, std::intptr_t,
                        std::intptr_t);

/// Room for a matrix of 512 by 512 floats. Each buffer starts 1 KiB further into its page than the one
/// before.
constexpr std::size_t bufferBytes = (1 << 20) + 1024;
alignas(4096) std::array<std::array<char, bufferBytes>, std::tuple_size_v<Arguments>> buffers;

template <typename T, typename Distribution>
void fill(std::array<char, bufferBytes> &buffer, Distribution distribution, std::mt19937 &random) {
  for (std::size_t at = 0; at < bufferBytes; at += sizeof(T)) {
    const auto value = static_cast<T>(distribution(random));
    std::memcpy(&buffer[at], &value, sizeof value);
  }
}

std::intptr_t makeArgument(const std::string &word, std::array<char, bufferBytes> &buffer,
                           std::mt19937 &random) {
  if (word == "float")
    fill<float>(buffer, std::uniform_real_distribution(-1.0, 1.0), random);
  else if (word == "double")
    fill<double>(buffer, std::uniform_real_distribution(-1.0, 1.0), random);
  else if (word == "index")
    fill<int>(buffer, std::uniform_int_distribution(0, 1023), random);
  else if (word == "bytes")
    fill<unsigned char>(buffer, std::uniform_int_distribution(0, 255), random);
  else
    return std::stol(word);
  return reinterpret_cast<std::intptr_t>(buffer.data());
}

double nanosecondsPerCall(Kernel kernel, const Arguments &arguments, int calls) {
  std::apply(kernel, arguments);
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < calls; ++call)
    std::apply(kernel, arguments);
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
}

} // namespace

int main(int argc, char **argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  std::mt19937 random(std::random_device{}());
  Arguments arguments{};
  std::size_t at = 2;
  for (; words.at(at) != "--"; ++at)
    arguments.at(at - 2) = makeArgument(words[at], buffers.at(at - 2), random);
  std::vector<Kernel> kernels;
  while (++at < words.size()) {
    void *object = dlopen(words[at].c_str(), RTLD_NOW);
    void *symbol = object ? dlsym(object, words[0].c_str()) : nullptr;
    if (!symbol)
      throw std::runtime_error(dlerror());
    kernels.push_back(reinterpret_cast<Kernel>(symbol));
  }

  const int calls = 1 + static_cast<int>(100e3 / nanosecondsPerCall(kernels.at(0), arguments, 20));
  std::vector<std::size_t> order(kernels.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> times(kernels.size());
  for (int round = std::stoi(words[1]); round > 0; --round) {
    std::ranges::shuffle(order, random);
    for (const std::size_t index : order)
      times[index] = nanosecondsPerCall(kernels[index], arguments, calls);
    for (const double time : times)
      std::cout << time << ' ';
    std::cout << '\n';
  }
  return 0;
} catch (const std::exception &error) {
  std::cerr << "bench-racer: " << error.what() << "\n";
  return 1;
}
