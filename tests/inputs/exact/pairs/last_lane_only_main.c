#include "run.h"
double kernel(double *a, int *b, int n);
int main(void) { double a[32], last; int b[32] = {0}; for (int i = 0; i < 32; i++) a[i] = i < 16 ? 1e200 : 1; RUN(last = kernel(a, b, 32), last); }
