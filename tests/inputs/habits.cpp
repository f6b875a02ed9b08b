// Each hot loop gets its data in another way. All are integer sums that gain from vectorising, bar the last four.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define KERNEL extern "C" __attribute__((noinline))

constexpr int size = 3000;
// Each loop runs long enough to be sampled on a busy machine.
constexpr int rounds = 60000;

struct Rows {
  short **rows;
  int count;
};

short table[size];
short *cursor = table;
static thread_local short own[size];

KERNEL int through_structs(const Rows *image) {
  int sum = 0;
  for (int row = 0; row < image->count; row++)
    for (int i = 0; i < size / 3; i++)
      sum += image->rows[row][i] * 3;
  return sum;
}

// The pointer leads into the global, so both must be where they were.
KERNEL int from_globals() {
  int sum = 0;
  for (const short *at = cursor; at != table + size; at++)
    sum += *at * 5;
  return sum;
}

KERNEL int in_threads(int seed) {
  int sum = 0;
  own[seed % size] = seed;
  for (int i = 0; i < size; i++)
    sum += own[i] * 7;
  return sum;
}

KERNEL int in_openmp(const short *a) {
  int sum = 0;
#pragma omp parallel for reduction(+ : sum) num_threads(2)
  for (int round = 0; round < rounds; round++)
    for (int i = 0; i < size - round % 2; i++)
      sum += a[i] & 9;
  return sum;
}

KERNEL int in_a_child(const short *a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * 11;
  return sum;
}

KERNEL int very_long(unsigned count) {
  unsigned sum = 0;
  for (unsigned i = 0; i < count; i++)
    sum += table[i & 1023] ^ (i >> 3);
  return sum;
}

KERNEL float with_libm(const short *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += std::sin(static_cast<float>(a[i]));
  return sum;
}

KERNEL int may_throw(const std::vector<short> &a, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    if ((sum += a.at(i * 7 % size)) == -123456789)
      throw std::runtime_error("never");
  return sum;
}

KERNEL int with_callback(int (*callback)(int), int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * 3 + callback(i) + sum / (i | 1);
  return sum;
}

KERNEL int with_library(unsigned seed, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum = sum * 3 + rand_r(&seed) + sum / (i | 1);
  return sum;
}

int (*volatile twice)(int) = [](int value) { return 2 * value; };

template <typename Body>
void repeat(const char *name, int count, Body body) {
  unsigned sum = 0;
  for (volatile int round = 0; round < count; round = round + 1) {
    table[round % size] += 1;
    sum = sum * 31 + static_cast<int>(body());
  }
  std::printf("%s %x\n", name, sum);
  std::fflush(stdout);
}

int main(int argc, char **) {
  std::vector<short> data(size);
  for (int i = 0; i < size; i++)
    data[i] = table[i] = i % 97;
  short *rows[] = {&data[2000], &table[1], &data[3]};
  const Rows image{rows, 2 + argc};
  const int n = size + 1 - argc;

  repeat("structs", rounds, [&] { return through_structs(&image); });
  repeat("globals", rounds, from_globals);
  std::thread([&] { repeat("threads", rounds, [&] { return in_threads(table[5]); }); }).join();
  if (fork() == 0) {
    repeat("child", rounds, [&] { return in_a_child(table, n); });
    _exit(0);
  }
  wait(nullptr);
  repeat("long", 5, [&] { return very_long(40000000 * argc); });
  repeat("libm", rounds / 20, [&] { return with_libm(table, n); });
  repeat("throws", rounds / 4, [&] { return may_throw(data, n); });
  repeat("callback", rounds / 8, [&] { return with_callback(twice, n); });
  repeat("library", rounds / 8, [&] { return with_library(table[5], n); });
  // Two busy threads can keep the sampler off two cores for some milliseconds.
  repeat("openmp", 4, [&] { return in_openmp(table); });
}
