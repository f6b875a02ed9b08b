module m
  abstract interface
    subroutine rule(x, y)
      integer :: x, y
    end subroutine
  end interface
contains
subroutine kernel(f, a, n)
  procedure(rule) :: f
  integer :: n, a(n), i
  do i = 2, n
    call f(a(i), a(i - 1))
  end do
end subroutine
subroutine choose(run)
  external run
  call run(step)
contains
  subroutine step(x, y)
    integer :: x, y
    x = y + 1
  end subroutine
end subroutine
end module
