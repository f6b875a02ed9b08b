; RUN: %opt -passes='looptune-lift-julia,print<looptune-loops>' -S %s | FileCheck %s
; RUN: sed 's/fmul double %x, %x/fmul double %x, %%sum/' %s | %opt -passes=looptune-lift-julia -S | FileCheck %s --check-prefix=SIGNED
; RUN: sed 's/^; THROW//' %s | not %opt -passes=looptune-lift-julia -disable-output 2>&1 | FileCheck %s --check-prefix=RUNTIME

; `for x in a; sum += x^2; end; sqrt(sum)`, as the Julia package cuts it out.

; The loop has its mark as its key, and the inputs have their names.
; CHECK: looptune.body.julia.nest.1: loop 1049577
; CHECK: define hidden void @looptune.body.julia.nest.1(ptr noalias %0, ptr noalias %1, ptr %a, i64 %n)
; Each element is loaded in the iteration that uses it, and the loop ends with its test.
; CHECK: [[LOOP:[a-z.]+]]: {{.*}}preds = {{.*}}%[[LOOP]]{{(,|$)}}
; CHECK: load double
; CHECK-NEXT: fmul double
; CHECK-NOT: load
; CHECK: br i1 {{.*}} !llvm.loop
; A sum of squares is not negative.
; CHECK-NOT: fcmp
; CHECK: define void @looptune.nest.julia.nest.1(ptr %0, i64 %1, ptr %2)

; SIGNED: fcmp {{olt|uge}} double

; RUNTIME: it needs Julia's runtime, for ijl_throw

target triple = "x86_64-unknown-linux-gnu"

define void @julia.nest.1(ptr %inputs, ptr %results) {
top:
  %data = load ptr, ptr %inputs
  %at = getelementptr i8, ptr %inputs, i64 8
  %count = load i64, ptr %at
  %a = call ptr @julia.gc_loaded(ptr null, ptr %data)
  %first = load double, ptr %a
  %empty = icmp eq i64 %count, 0
  br i1 %empty, label %failed, label %loop

loop:
  %x = phi double [ %first, %top ], [ %next, %step ]
  %i = phi i64 [ 1, %top ], [ %after, %step ]
  %sum = phi double [ 0.5, %top ], [ %added, %step ]
  call void @looptune.loop(i64 1001)
  %square = fmul double %x, %x
  %added = fadd double %sum, %square
  %more = icmp ult i64 %i, %count
  br i1 %more, label %step, label %done

step:
  %address = getelementptr double, ptr %a, i64 %i
  %next = load double, ptr %address
  %after = add i64 %i, 1
  br label %loop

done:
  %negative = fcmp olt double %added, 0.0
  br i1 %negative, label %failed, label %passed

failed:
; THROW call void @ijl_throw(ptr null)
  store i64 2, ptr %results
  ret void

passed:
  %root = call double @llvm.sqrt.f64(double %added)
  store double %root, ptr %results
  ret void
}

declare void @looptune.loop(i64)
declare ptr @julia.gc_loaded(ptr, ptr)
declare void @ijl_throw(ptr)

!looptune.inputs = !{!0, !1}
!0 = !{i64 0, !"a"}
!1 = !{i64 8, !"n"}
