// Each call reads what the one before stored.
static void square(float *restrict to, const float *restrict from) { *to = *from * *from; }
void kernel(float *a, float *b, const float *c, int n) {
  for (int i = 0; i < n; i++) {
    square(&a[i + 1], &a[i]);
    b[i] -= c[n - 1 - i] * c[i];
  }
}
