#include "run.h"
void kernel(float *o, float *a, float *b, int n, int m);
int main(void) { float o[8], a[64] = {NAN}, b[8] = {1, 1, 1, 1, 1, 1, 1, 1}; RUN(kernel(o, a, b, 8, 8), o[1]); }
