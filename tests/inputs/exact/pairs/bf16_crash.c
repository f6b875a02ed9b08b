#include <math.h>
void kernel(__bf16 *o, const __bf16 *a, const __bf16 *b, const int *k, int n) { for (int i = 0; i < n; i++) if (k[i] == 3 || k[i + 1] > 9) o[i] = a[i] / b[i]; }
void kernel2(int *o, const __bf16 *a, const __bf16 *b, const int *k, int n) { for (int i = 0; i < n; i++) o[i] = a[i] < b[i]; }
void kernel3(float *o, const float *a, const float *b, const int *k, int n) { for (int i = 0; i < n; i++) if (k[i] == 3 || k[i + 1] > 9) o[i] = __builtin_elementwise_ldexp(a[i], k[i]) + atan2f(b[i], 2) + lroundf(b[i]); }
void kernel4(_Float16 *o, const _Float16 *a, const _Float16 *b, const int *k, int n) { for (int i = 0; i < n; i++) if (k[i] == 3 || k[i + 1] > 9) o[i] = __builtin_fmaf16(a[i], b[i], a[i]) + __builtin_sqrtf16(b[i]) + (long)a[i+1]; }
unsigned short __truncsfbf2(float f) { return 0; }
