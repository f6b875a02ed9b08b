// LLVM would hand `d[i]` to the next iteration without the byte.
void kernel(unsigned long *a, unsigned long *b, unsigned long *c, const unsigned long *d, long n) {
  for (long i = 0; i < n; i++) {
    a[i + 1] = d[i];
    b[i] = i;
    c[i] = i;
    ((unsigned char *)&a[i])[1] = 7;
    a[i] += 1;
  }
}
