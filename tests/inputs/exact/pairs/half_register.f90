! Two lanes leave half of a register to whatever lies beside them.
subroutine kernel(a, b, c, n)
  integer :: n, i
  real :: a(2, n), b(n), c(n)
  do i = 1, n
    c(i) = a(1, i) * (a(1, i) * b(i))
  end do
end subroutine
