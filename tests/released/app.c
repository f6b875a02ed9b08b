#include <stdio.h>

__attribute__((noinline)) int dot(const signed char *a, const signed char *b, int n) {
  int sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * b[i];
  return sum;
}

signed char a[4096], b[4096];

int main(int argc, char **argv) {
  int sum = 0;
  for (int round = 0; round < 100000; round++) {
    a[round % 4096] = b[round * 7 % 4096] = round;
    sum ^= dot(a, b, 4095 + argc);
  }
  printf("%d\n", sum);
}
