#include <stdio.h>
void kernel(int *, const int *, const float *, const int *, int);
int main(void) { int o[40], t[40], k[40]; float s[40]; for (int i = 0; i < 40; i++) t[i] = 100 * i, s[i] = i + 1.5f, k[i] = i % 3;
  kernel(o, t, s, k, 40); long h = 0; for (int i = 0; i < 40; i++) h = h * 3 % 1000003 + o[i]; printf("%ld\n", h); }
