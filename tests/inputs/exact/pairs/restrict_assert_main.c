#include <signal.h>
#include <stdio.h>
#include <unistd.h>
void kernel(double *o, const double *x, int n);
static double o[4];
static void show(int signal) { printf("%g %g\n", o[0], o[1]); fflush(stdout); _exit(0); }
int main(void) { double x[4] = {5, 1, 1, -1}; signal(SIGABRT, show); kernel(o, x, 4); }
