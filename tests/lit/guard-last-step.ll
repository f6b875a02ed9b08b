; What the end of a pipeline does to a function with a guarded copy.
; RUN: %opt -passes='default<O0>' -S %s | FileCheck %s
; RUN: %opt -passes='lto-pre-link<O1>' -S %s | FileCheck %s --check-prefix=LINK
target triple = "x86_64-unknown-linux-gnu"

@looptune.veil = private externally_initialized constant [1 x i8] zeroinitializer

; LLVM has turned "any lane differs from the veil" into one comparison of integers.
; CHECK-LABEL: @packedVeil(
; CHECK: constrained.fcmp.v4f64
define i1 @packedVeil(<4 x double> %numbers) #0 {
  %veil = load i8, ptr @looptune.veil
  %first = insertelement <4 x i8> poison, i8 %veil, i64 0
  %veils = shufflevector <4 x i8> %first, <4 x i8> poison, <4 x i32> zeroinitializer
  %above = fcmp ogt <4 x double> %numbers, splat (double 90.0)
  %bytes = zext <4 x i1> %above to <4 x i8>
  %left = bitcast <4 x i8> %bytes to i32
  %right = bitcast <4 x i8> %veils to i32
  %none = icmp eq i32 %left, %right
  ret i1 %none
}

; A linker would run this loop as one masked vector, whose idle lanes multiply zero by the factor.
; LINK-LABEL: @rest(
; LINK: br i1 {{.*}} !llvm.loop ![[REST:[0-9]+]]
; LINK: ![[REST]] = distinct !{![[REST]], {{.*}}![[DONE:[0-9]+]]}
; LINK: ![[DONE]] = !{!"llvm.loop.isvectorized", i32 1}
define void @rest(ptr %values, double %factor, i64 %count) #0 {
entry:
  %last = and i64 %count, 3
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr inbounds double, ptr %values, i64 %i
  %value = load double, ptr %at
  %scaled = fmul double %value, %factor
  store double %scaled, ptr %at
  %next = add nuw nsw i64 %i, 1
  %done = icmp eq i64 %i, %last
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  ret void
}

; Under ThinLTO, a function of another file leaves its attributes on a declaration.
; CHECK: declare void @imported()
declare void @imported() #1
define void @importer() {
  call void @imported()
  ret void
}

attributes #1 = { "looptune-quiet" "looptune-lower" }
attributes #0 = { "looptune-quiet" "target-cpu"="x86-64-v3" "target-features"="+avx,+avx2" }
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.disable"}
