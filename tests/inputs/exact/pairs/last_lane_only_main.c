#include "run.h"
void kernel(double *a, int *b, double *last, int n);
int main(void) { double a[32], last; int b[32] = {0}; for (int i = 0; i < 32; i++) a[i] = i < 16 ? 1e200 : 1; RUN(kernel(a, b, &last, 32), last); }
