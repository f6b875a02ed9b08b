#include "run.h"
void kernel(float *a, float *b, float *c, int n, int m);
int main(void) { float a[8], b[64] = {0}, c[8] = {NAN}; RUN(kernel(a, b, c, 8, 8), a); }
