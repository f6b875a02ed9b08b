typedef float v4 __attribute__((vector_size(16)));
void kernel(v4 *out, const v4 *a, const v4 *b, int n) {
  for (int i = 0; i < n; i++) {
    v4 p = a[i] * b[i];
    v4 swapped = __builtin_shufflevector(p, p, 1, 0, 3, 2);
    out[i] = a[i] > 0 ? swapped : b[i];
  }
}
