; Any tree passes through. The old hint goes, and the facts about the loop stay.
; RUN: %opt -passes=looptune-attach -looptune-hint='0=!{!"my.key", i64 4294967296, !{!"inner", i1 true}}, !"bare"' -S %s | FileCheck %s
; RUN: not %opt -passes=looptune-attach -looptune-hint='1=unroll(full)' -disable-output %s 2>&1 | FileCheck --check-prefix=NO-LOOP %s
; RUN: not %opt -passes=looptune-attach -looptune-hint='0=unroll(half)' -disable-output %s 2>&1 | FileCheck --check-prefix=BAD %s

; CHECK: !0 = distinct !{!0, !1, !2, !"bare"}
; CHECK-NEXT: !1 = !{!"llvm.loop.mustprogress"}
; CHECK-NEXT: !2 = !{!"my.key", i64 4294967296, !3}
; CHECK-NEXT: !3 = !{!"inner", i1 true}
; CHECK-NOT: unroll
; NO-LOOP: the module has no loop 1
; BAD: expected 'enable' or 'disable'

define void @spin(i1 %again) {
  br label %loop
loop:
  br i1 %again, label %loop, label %done, !llvm.loop !0
done:
  ret void
}

!0 = distinct !{!0, !1, !2}
!1 = !{!"llvm.loop.mustprogress"}
!2 = !{!"llvm.loop.unroll.count", i32 2}
