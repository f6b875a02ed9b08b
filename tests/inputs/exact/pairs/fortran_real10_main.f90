program main
  real(10) :: r(203), a(203), b(203), c(203)
  integer :: i
  do i = 1, size(r)
    r(i) = 0.37; a(i) = i; a(i) = a(i) / 7; b(i) = i; b(i) = b(i) / 11 + 1; c(i) = -i; c(i) = c(i) / 3
  end do
  call kernel(r, a, b, c, size(r))
  print '(es32.22)', r
end program
