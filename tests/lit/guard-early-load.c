// `row` may be null if the inner loop is skipped, so its early load then reads a constant instead.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -S | FileCheck %s

// CHECK: @looptune.zero = private constant i64 0
// CHECK: icmp sgt i32 %2, 0
// CHECK: [[RUNS:%.*]] = icmp sgt i32 %2, 0
// CHECK: [[FROM:%.*]] = select i1 [[RUNS]], ptr %0, ptr @looptune.zero
// CHECK: load ptr, ptr [[FROM]]
struct Row { unsigned char *bytes; };
void fill(struct Row *row, int height, int width) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      row->bytes[y * width + x] += y;
}
