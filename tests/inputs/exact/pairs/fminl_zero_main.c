#include "run.h"
void kernel(long double *o, const long double *x, const int *k, int n);
int main(void) { static long double o[4], x[2] = {-0.0L, 0.0L}; int k[2] = {1, 1}; kernel(o, x, k, 2); printf("%Lg %Lg %Lg %Lg\n", o[0], o[1], o[2], o[3]); }
