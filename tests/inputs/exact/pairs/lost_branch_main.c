#include "run.h"
float kernel(const float *c, int n);
int main(void) { float c[10] = {1, 1, NAN, 1, NAN}, total; RUN(total = kernel(c, 8) == 0, total); }
