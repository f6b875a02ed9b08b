#include "run.h"
void kernel(double *y, double *v, double *d, double *x, long *start, int n, int m);
int main(void) { double y[4], ones[] = {1, 1, 1, 1}; long start[] = {0, 1, 1, 2, 3}; RUN(kernel(y, ones, ones, ones, start, 4, 2), y); }
