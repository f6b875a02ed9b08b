#include "run.h"
void kernel(float *o, const float *a, int n);
int main(void) { float o[40], a[40] = {2, -1}; RUN(kernel(o, a, 40); feclearexcept(FE_ALL_EXCEPT), errno); }
