// `row` may be null if the inner loop is skipped, so its early load then reads a constant instead.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=guard(no_overlap)' -S | FileCheck %s

// CHECK: @looptune.zero = private constant i64 0
// CHECK: [[SKIPPED:%.*]] = icmp slt i32 %{{.*}}, 1
// CHECK: [[FROM:%.*]] = select i1 [[SKIPPED]], ptr @looptune.zero, ptr %
// CHECK: load ptr, ptr [[FROM]]
struct Row { unsigned char *bytes; };
void fill(struct Row *row, int height, int width) {
  for (int y = 0; y < height; y++)
    for (int x = 0; x < width; x++)
      row->bytes[y * width + x] += y;
}
