#include "run.h"
long size(char *);
void kernel(long (*f)(char *), long *o, int n);
int main(void) { long o[4]; RUN(kernel(size, o, 4), o); }
