subroutine kernel(r, a, b, n)
  integer, value :: n
  integer :: i
  real :: r(0:n - 1), a(0:n - 1), b(0:n - 1)
  do i = 0, n - 1
    r(n - 1 - i) = r(n - 1 - i) + a(i) * b(n - 1 - i)
  end do
end subroutine
