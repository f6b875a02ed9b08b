#include "run.h"
double kernel(const double *a, int n);
int main(void) { double a[9] = {1, 1, 1, 1, 1, 1, 1, 1, -0.0}, least[9]; RUN(for (volatile int n = 1; n <= 9; n++) least[n - 1] = kernel(a + 9 - n, n), least); }
