#include <math.h>
#include <stddef.h>

struct Job {
  int n, m, k;
  unsigned bias;
  void *out, *in;
  unsigned char *begin, *end;
  struct Job *next;
  float gain;
  unsigned total;
};

typedef long Loop(struct Job *p, void *to, void *from, int n, int m, int k);

struct Pair {
  Loop *plain, *guarded;
  int outBytes, inBytes, real;
};
