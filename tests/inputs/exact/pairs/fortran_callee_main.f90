subroutine run(f)
  use m
  procedure(rule) :: f
  integer :: a(100)
  a = 0
  call kernel(f, a, 100)
  print *, sum(a), a(100)
end
program p
  use m
  external run
  call choose(run)
end
