#include "run.h"
float kernel(float *o, const float *x, const float *w, int n);
int main(void) { float o[16], x[16]; for (int i = 0; i < 16; i++) x[i] = i + 1; printf("%g\n", kernel(o, x, x + 4, 16)); }
