// A horizontal filter of any length.
// args: width=200 height=48 taps=7

void blur_rows(const float *image, const float *weights, float *blurred, int width, int height, int taps) {
  for (int row = 0; row < height; row++)
    for (int x = 0; x < width; x++) {
      float level = 0;
      for (int tap = 0; tap < taps; tap++)
        level += weights[tap] * image[row * (width + taps) + x + tap];
      blurred[row * width + x] = level;
    }
}
