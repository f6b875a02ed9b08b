subroutine kernel(r, a, b, c, n)
  integer :: n, i, j
  real(8) :: r(n), a(n), b(n), c(n), p, s
  do i = 1, n
    p = -a(i)
    r(i) = p * b(i) * c(i) + r(i) * c(i)
  end do
end subroutine
