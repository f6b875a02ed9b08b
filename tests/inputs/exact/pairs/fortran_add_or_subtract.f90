subroutine kernel(r, a, b, c, n)
  integer :: n, i, j
  real :: r(n), a(n), b(n), c(n), p, s
  do i = 1, n
    s = c(i)
    if (a(i) > 9) then
      s = s + b(i) * b(i)
    else
      s = s - r(i) * a(i)
    end if
    r(i) = s
  end do
end subroutine
