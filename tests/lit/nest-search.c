// Only what lies on the page that the loop has reached is read ahead, through a pointer that LLVM cannot trace.
// RUN: %simplified %s | %opt -passes=looptune-attach,looptune-guard -looptune-hint='0=search_vectorize(32)' -S | FileCheck %s

// CHECK-LABEL: define {{.*}}@blank.guarded.search(
// CHECK: call ptr asm ""
// CHECK: or i64 %{{.*}}, -4096
// CHECK: load <32 x i8>
const char *blank(const char *text) {
  while (*text > ' ')
    text++;
  return text;
}
