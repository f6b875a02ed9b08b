#include "run.h"
int kernel(const float *a, int n);
int main(void) { _Alignas(256) float a[40]; for (int i = 0; i < 40; i++) a[i] = i < 12 ? 1 : i == 12 ? 1e9f : -1; RUN(kernel(a, 40), errno); }
