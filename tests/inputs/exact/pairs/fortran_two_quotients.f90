subroutine kernel(r, a, n, m)
  integer :: n, m, i, j
  real :: r(n), a(m, n), total
  do i = 1, n
    total = 0
    do j = 1, m
      total = total - 0.1 / a(j, i)
    end do
    r(i) = total
  end do
end subroutine
