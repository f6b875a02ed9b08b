// args: rows=600 columns=700
void running_columns(float *sums, const float *image, int rows, int columns) {
  for (int x = 0; x < columns; x++)
    for (int y = 1; y < rows; y++)
      sums[y * columns + x] = sums[(y - 1) * columns + x] + image[y * columns + x];
}
