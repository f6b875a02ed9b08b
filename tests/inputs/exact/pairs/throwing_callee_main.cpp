#include <stdio.h>
void kernel(unsigned *);
unsigned get(long at) { return at == 3 ? throw 1 : at + 1; }
int main() {
  unsigned out[32] = {};
  try {
    kernel(out);
  } catch (int) {
    printf("%u %u %u\n", out[0], out[1], out[2]);
  }
}
