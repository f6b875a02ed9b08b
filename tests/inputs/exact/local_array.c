#include <stdio.h>
__attribute__((noinline)) void kernel(float *out, const float *in, const float *gains, int frames, int channels) {
  for (int f = 0; f < frames; f++) {
    float fade[64];
    const float *gain = gains ? gains : fade;
    if (!gains)
      for (int c = 0; c < channels; c++) fade[c] = (float)f / frames;
    for (int c = 0; c < channels; c++) out[f * channels + c] = in[f * channels + c] * gain[c];
  }
}
float in[768], out[768];
int main(void) {
  for (int i = 0; i < 768; i++) in[i] = 1;
  kernel(out, in, NULL, 256, 3);
  for (int f = 0; f < 256; f++) printf("%g\n", out[f * 3]);
}
