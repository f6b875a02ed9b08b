// Each lane walks a row, so it loads four elements at once, and shuffles make columns of them.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_vectorize(4)' -S | FileCheck %s

// CHECK-COUNT-4: load <4 x float>
// CHECK-COUNT-8: shufflevector <4 x float>
// CHECK-COUNT-4: fadd <4 x float>
void sums(const float *restrict table, float *restrict out, long rows, long columns) {
  if (columns < 1) return;
  for (long r = 0; r < rows; r++) {
    float sum = 0;
    for (long c = 0; c < columns; c++)
      sum += table[r * columns + c];
    out[r] = sum;
  }
}
