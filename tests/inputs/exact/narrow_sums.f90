! With no product in sight nothing is fused, so two lanes of sums can fill their register.
subroutine kernel(b, c, n, m)
  integer :: n, m, i, j
  real :: b(n), c(n), total
  do i = 1, n
    total = b(i)
    do j = 1, m
      total = total + c(i)
    end do
    b(i) = total
  end do
end subroutine
