#include <immintrin.h>
float kernel(float *o, const float *x, const float *w, int n) { for (int i = 0; i < n; i++) o[i] = x[i] * 3; __m128 p = _mm_mul_ps(_mm_loadu_ps(x), _mm_loadu_ps(w)); return _mm_cvtss_f32(_mm_dp_ps(p, p, 0xf1)); }
