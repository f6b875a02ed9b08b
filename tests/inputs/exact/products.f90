subroutine kernel(total, x, w, bias, n)
  integer :: n, i, j
  real :: total(n), x(n, n), w(n), bias, s, d
  do i = 1, n
    s = 0
    do j = 2, n
      d = x(i, j)
      STEP
    end do
    total(i) = s
  end do
end subroutine
