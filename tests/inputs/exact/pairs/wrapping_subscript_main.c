#include "run.h"
void kernel(unsigned *a, unsigned *b, int n, int m);
int main(void) { unsigned a[64] = {0}, b[8] = {1, 2}; RUN(kernel(a, b, 8, 8), a); }
