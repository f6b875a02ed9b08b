#include "run.h"
void kernel(_Float16 *restrict h, const int *restrict v, int n);
int main(void) { _Float16 h[64] = {0}; int v[65]; for (int i = 0; i < 65; i++) v[i] = i * 2000; RUN(kernel(h, v, 64), h); }
