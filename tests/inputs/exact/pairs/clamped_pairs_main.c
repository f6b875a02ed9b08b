#include "run.h"
void kernel(float *restrict a, const float *restrict b, int n);
int main(void) { float a[102], b[100]; for (int i = 0; i < 100; i++) a[i] = 1, b[i] = 1.01f; RUN(kernel(a, b, 100), a); }
