#include "run.h"
void kernel(float *o, const float *a, const float *b, int n);
int main(void) { float o[64] = {0}, a[64] = {INFINITY}, b[64] = {0}; RUN(kernel(o, a, b, 60), o); }
