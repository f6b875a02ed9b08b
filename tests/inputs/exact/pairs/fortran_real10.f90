subroutine kernel(r, a, b, c, n)
  integer :: n, i, j
  real(10) :: r(n), a(n), b(n), c(n), p, s
  do i = 1, n
    r(i) = c(i) + a(i) * b(i)
  end do
end subroutine
