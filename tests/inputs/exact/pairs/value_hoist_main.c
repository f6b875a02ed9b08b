#include "run.h"
void kernel(double *o, const int *d, double x, int n, int m);
int main(void) { double o[16] = {0}; int d[4] = {2, 3, 4, 5}; RUN(kernel(o, d, 3, 16, 4), o); }
