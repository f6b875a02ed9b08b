; Julia's loopinfo as strings in the loop's ID.
; RUN: %opt -passes=looptune-lower-loopinfo -S %s | FileCheck %s

; Only the reduction may be reassociated: not what feeds it, nor a sum that is stored on the way, nor a recurrence.
; CHECK-LABEL: @simd(
; CHECK: %x = load float, ptr %at, align 4{{$}}
; CHECK: %square = fmul float
; CHECK: %sum.next = fadd reassoc contract float
; CHECK: %running.next = fadd float
; CHECK: %scaled = fmul float
; CHECK: %horner.next = fadd float
; CHECK: br {{.*}} !llvm.loop [[SIMD:![0-9]+]]
define float @simd(ptr %a, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %sum.next, %loop ]
  %running = phi float [ 0.0, %entry ], [ %running.next, %loop ]
  %horner = phi float [ 0.0, %entry ], [ %horner.next, %loop ]
  %at = getelementptr float, ptr %a, i64 %i
  %x = load float, ptr %at
  %square = fmul float %x, %x
  %sum.next = fadd float %sum, %square
  %running.next = fadd float %running, %x
  store float %running.next, ptr %at
  %scaled = fmul float %horner, 2.0
  %horner.next = fadd float %scaled, %x
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done, !llvm.loop !0
done:
  ret float %sum.next
}

; CHECK-LABEL: @ivdep(
; CHECK: load {{.*}} !llvm.access.group [[GROUP:![0-9]+]]
; CHECK: fadd float
; CHECK: store {{.*}} !llvm.access.group [[GROUP]]
; CHECK: br {{.*}} !llvm.loop [[IVDEP:![0-9]+]]
define float @ivdep(ptr %a, ptr %b, i1 %more) {
entry:
  br label %loop
loop:
  %sum = phi float [ 0.0, %entry ], [ %sum.next, %loop ]
  %x = load float, ptr %a
  %sum.next = fadd float %sum, %x
  store float %x, ptr %b
  br i1 %more, label %loop, label %done, !llvm.loop !2
done:
  ret float %sum.next
}

; CHECK: [[SIMD]] = distinct !{[[SIMD]], !"mine", [[OUTER:![0-9]+]]}
; CHECK: [[OUTER]] = !{!"my.key", i1 true, [[MIDDLE:![0-9]+]]}
; CHECK: [[MIDDLE]] = !{[[INNER:![0-9]+]]}
; CHECK: [[INNER]] = !{!"julia.ivdep", i64 7}
; CHECK: [[IVDEP]] = distinct !{[[IVDEP]], [[PARALLEL:![0-9]+]]}
; CHECK: [[PARALLEL]] = !{!"llvm.loop.parallel_accesses", [[GROUP]]}
!0 = distinct !{!0, !"julia.simdloop", !"mine", !1}
!1 = !{!"my.key", i1 true, !{!{!"julia.ivdep", i64 7}}}
!2 = distinct !{!2, !"julia.ivdep"}
