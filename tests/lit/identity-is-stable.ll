; Locks hold these digests, so no release may compute them differently.
; RUN: %opt -passes='print<looptune-identities>' -disable-output %s | FileCheck %s
; CHECK: sum: aab1a58426f68141 0 for x86_64 haswell -O3 3a1117
target triple = "x86_64-pc-linux-gnu"

define internal float @twice(float %x) {
  %y = fmul nnan float %x, 2.0
  ret float %y
}

define float @sum(ptr %a, i64 %n) "target-cpu"="haswell" "target-features"="+avx2,+fma,+xsave,-avx512f" {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %added, %loop ]
  %at = getelementptr inbounds float, ptr %a, i64 %i
  %value = load float, ptr %at
  %doubled = call float @twice(float %value)
  %added = fadd float %sum, %doubled
  %next = add nuw i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret float %added
}
