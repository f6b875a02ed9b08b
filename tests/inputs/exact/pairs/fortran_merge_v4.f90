subroutine kernel(r, a, b, c, n)
  integer :: n, i, j
  real :: r(n), a(n), b(n), c(n), p, s
  do i = 1, n
    r(i) = c(i) - merge(a(i) * b(i), 0.0, a(i) > 2)
  end do
end subroutine
