; The older form. A marker's nodes go to the loop around it, and those of a stray one go nowhere.
; RUN: %opt -passes=looptune-lower-loopinfo -S %s 2> %t | FileCheck %s --implicit-check-not='call void' --implicit-check-not=stray
; RUN: FileCheck %s --check-prefix=WARNING < %t
; WARNING-COUNT-2: warning: {{.*}}in nest, loopinfo that is in no loop is dropped

; CHECK: %sum.next = fadd reassoc contract double
; CHECK: br i1 %more, label %inner, label %latch, !llvm.loop [[INNER:![0-9]+]]
; CHECK: br i1 %more, label %outer, label %done{{$}}
; CHECK: [[INNER]] = distinct !{[[INNER]], [[KEPT:![0-9]+]], [[MOVED:![0-9]+]]}
; CHECK: [[KEPT]] = !{!"llvm.loop.mustprogress"}
; CHECK: [[MOVED]] = !{!"llvm.loop.unroll.count", i64 3}
declare void @julia.loopinfo_marker()

define void @nest(double %x, i1 %more) {
entry:
  call void @julia.loopinfo_marker(), !julia.loopinfo !{!{!"stray"}}
  br label %outer
outer:
  br label %inner
inner:
  %sum = phi double [ 0.0, %outer ], [ %sum.next, %inner ]
  %sum.next = fadd double %sum, %x
  call void @julia.loopinfo_marker(), !julia.loopinfo !{!"julia.simdloop", !{!"llvm.loop.unroll.count", i64 3}}
  br i1 %more, label %inner, label %latch, !llvm.loop !0
latch:
  br i1 %more, label %outer, label %done
done:
  call void @julia.loopinfo_marker(), !julia.loopinfo !{!{!"stray"}}
  ret void
}

!0 = distinct !{!0, !{!"llvm.loop.mustprogress"}}
