#include "run.h"
void kernel(float *o, const float *x, const int *k, int n);
int main(void) { float o[16], x[16]; int k[16]; for (int i = 0; i < 16; i++) x[i] = i + 1, k[i] = i; RUN(kernel(o, x, k, 16), o); }
