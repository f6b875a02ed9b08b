#include "run.h"
void kernel(short *restrict b, const short *d, int n, int m);
int main(void) { short o[4], d[16]; for (int i = 0; i < 16; i++) d[i] = 40 + 3 * i; RUN(kernel(o, d, 4, 4), o); }
