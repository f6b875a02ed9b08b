#include <stdio.h>
void kernel(float *, const float *, const float *, int);
int main(void) { float o[4], r[16], w[4] = {1, 10, 100, 1000}; for (int i = 0; i < 16; i++) r[i] = i % 9 + 1;
  kernel(o, r, w, 4); for (int i = 0; i < 4; i++) printf("%g\n", o[i]); }
