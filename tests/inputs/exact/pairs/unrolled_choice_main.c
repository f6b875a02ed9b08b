#include "run.h"
void kernel(float *o, float *a, float *b, int n);
int main(void) { float o[40], a[40] = {1, NAN}, b[40] = {0}; RUN(kernel(o, a, b, 40), o); }
