#include "run.h"
void kernel(float *b, const float *c, const float *d, int n, int m);
int main(void) { float b[9], c[99] = {0}, d[99] = {NAN}; RUN(kernel(b, c, d, 9, 9), b); }
