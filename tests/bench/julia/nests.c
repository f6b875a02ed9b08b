// The loops of nests.jl, with the same order of operations. Matrices are stored by columns.
#include <math.h>

void matmul(double *c, const double *a, const double *b, long rows, long columns, long depth) {
  for (long i = 0; i < rows; i++)
    for (long j = 0; j < columns; j++) {
      double sum = 0;
      for (long k = 0; k < depth; k++)
        sum += a[i + k * rows] * b[k + j * depth];
      c[i + j * rows] = sum;
    }
}

void conv2(float *out, const float *image, const float *weights, long n, long stride, long taps) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) {
      float sum = 0;
      for (long q = 0; q < taps; q++)
        for (long p = 0; p < taps; p++)
          sum += image[i + p + (j + q) * stride] * weights[p + q * taps];
      out[i + j * n] = sum;
    }
}

void pairdist(double *d, const double *x, long n, long depth) {
  for (long j = 0; j < n; j++)
    for (long i = 0; i < n; i++) {
      double sum = 0;
      for (long k = 0; k < depth; k++)
        sum += (x[k + i * depth] - x[k + j * depth]) * (x[k + i * depth] - x[k + j * depth]);
      d[i + j * n] = sqrt(sum);
    }
}

void softmax(float *y, const float *x, long n) {
  float most = -INFINITY;
  for (long i = 0; i < n; i++)
    most = fmaxf(most, x[i]);
  float sum = 0;
  for (long i = 0; i < n; i++) {
    y[i] = expf(x[i] - most);
    sum += y[i];
  }
  for (long i = 0; i < n; i++)
    y[i] /= sum;
}

void stencil(double *v, const double *u, long n) {
  for (long j = 1; j < n - 1; j++)
    for (long i = 1; i < n - 1; i++)
      v[i + j * n] = 0.25 * (u[i - 1 + j * n] + u[i + 1 + j * n] + u[i + (j - 1) * n] + u[i + (j + 1) * n]);
}

void mandel(long *out, long n, long m, long most) {
  for (long j = 0; j < m; j++)
    for (long i = 0; i < n; i++) {
      const double cr = -2.0 + 3.0 * i / n, ci = -1.2 + 2.4 * j / m;
      double re = 0, im = 0;
      long count = 0;
      while (count < most && re * re + im * im <= 4.0) {
        const double next = re * re - im * im + cr;
        im = re * im + im * re + ci;
        re = next;
        count++;
      }
      out[i + j * n] = count;
    }
}

void bcast(float *y, float a, const float *x, long n) {
  for (long i = 0; i < n; i++)
    y[i] = a * x[i] / (1 + fabsf(x[i]));
}

void fir(float *y, const float *x, const float *h, long n, long taps) {
  for (long i = 0; i < n; i++) {
    float sum = 0;
    for (long k = 0; k < taps; k++)
      sum += h[k] * x[i + k];
    y[i] = sum;
  }
}
