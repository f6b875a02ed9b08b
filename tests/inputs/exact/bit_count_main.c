#include <stdio.h>
int kernel(const unsigned long *, int);
static const unsigned long table[16] = {3, 7, 11, 19, 23, 101, 157, 251, 9, 1, 2, 77, 255, 6, 1, 8};
int main(void) { printf("%a\n", kernel(table, 16) * 0.1f - 5); }
