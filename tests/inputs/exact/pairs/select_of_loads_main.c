#include "run.h"
void kernel(float *restrict o, const float *x, const float *a, const float *b, int n);
int main(void) { float o[16], x[16], a[16], b[16]; for (int i = 0; i < 16; i++) x[i] = i % 3 ? i : NAN, a[i] = i, b[i] = -i; RUN(kernel(o, x, a, b, 16), o); }
