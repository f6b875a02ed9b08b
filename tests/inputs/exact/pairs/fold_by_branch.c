#include <stdio.h>
double kernel(double y) { unsigned h = 1; for (int i = 0; i < 200; i++) h = h * 31 + (h >> 7) + i; double s = y; if (h != 5) { puts("usual"); s = 0.1; } return s * 10 - 1; }
