subroutine kernel(r, a, b, c, n)
  integer :: n, i, j
  real :: r(n), a(n), b(n), c(n), p, s
  real :: t(96), u(96)
  do i = 1, 96
    t(i) = a(i) * b(i)
  end do
  do i = 1, 96
    u(i) = -t(i)
  end do
  do i = 1, 96
    r(i) = u(i) + c(i)
  end do
end subroutine
