#include "run.h"
void kernel(float *restrict a, const float *restrict b);
int main(void) { float a[1010], b[1010]; for (int i = 0; i < 1010; i++) a[i] = 1, b[i] = 1.01f; RUN(kernel(a, b), a); }
