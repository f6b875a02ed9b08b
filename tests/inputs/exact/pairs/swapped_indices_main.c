#include "run.h"
extern unsigned one[101], other[101];
long kernel(const unsigned *map, const long *grid, int n);
int main(void) { long sum; for (int i = 1; i < 101; i++) one[i] = other[i] = -1; RUN(sum = kernel((unsigned[]){3, 1, 0, 2}, (long[]){1, 2, 3, 5}, 100), sum); }
