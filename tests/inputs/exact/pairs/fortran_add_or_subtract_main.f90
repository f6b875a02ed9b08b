program main
  real :: r(203), a(203), b(203), c(203)
  integer :: i
  r = 0.37; a = [(i / 7.0, i = 1, 203)]; b = [(i / 11.0 + 1, i = 1, 203)]; c = [(-i / 3.0, i = 1, 203)]
  call kernel(r, a, b, c, 203)
  print '(es16.8)', r
end program
