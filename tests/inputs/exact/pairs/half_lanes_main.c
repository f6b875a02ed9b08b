#include "run.h"
void kernel(_Float16 *restrict o, const _Float16 *a, const _Float16 *b, int n);
int main(void) { _Float16 o[64], a[64], b[64]; for (int i = 0; i < 64; i++) a[i] = i, b[i] = 3; RUN(kernel(o, a, b, 64), o); }
