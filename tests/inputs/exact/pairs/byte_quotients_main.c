#include "run.h"
void kernel(unsigned char *b, const unsigned char *d, int n, int m);
int main(void) { unsigned char b[128], d[128]; for (int i = 0; i < 128; i++) d[i] = 2 * i; RUN(kernel(b, d, 128, 3), b); }
