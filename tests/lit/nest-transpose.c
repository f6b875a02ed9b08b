// Each lane walks a row, so it loads four elements at once, and shuffles make columns of them.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=outer_vectorize(4)' -looptune-hint='2=outer_vectorize(4)' -S | FileCheck %s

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

// In place and downwards, the element before stays in a register, and the results are stored four at once.
// CHECK-LABEL: @sweeps(
// CHECK-COUNT-4: load <4 x float>
// CHECK-COUNT-4: fsub <4 x float>
// CHECK-COUNT-4: store <4 x float>
void sweeps(float *table, long rows, long columns) {
  if (columns < 2) return;
  for (long r = 0; r < rows; r++)
    for (long c = columns - 2; c >= 0; c--)
      table[r * columns + c] -= table[r * columns + c + 1];
}
