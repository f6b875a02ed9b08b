#include "run.h"
extern double one[4096];
void kernel(int steps, int n);
int main(void) { for (int i = 0; i < 4096; i++) one[i] = i; RUN(kernel(8, 4096), one); }
