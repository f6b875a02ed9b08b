#include <immintrin.h>
/* A dot product of each row of 4 with w, in the usual SSE3 spelling. */
void kernel(float *out, const float *rows, const float *w, int n) {
  for (int i = 0; i < n; i++) {
    __m128 p = _mm_mul_ps(_mm_loadu_ps(rows + 4 * i), _mm_loadu_ps(w));
    p = _mm_hadd_ps(p, p);
    p = _mm_hadd_ps(p, p);
    out[i] = _mm_cvtss_f32(p);
  }
}
