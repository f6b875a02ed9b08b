#include "run.h"
double kernel(double y);
int main(void) { printf("%a\n", kernel(2)); }
