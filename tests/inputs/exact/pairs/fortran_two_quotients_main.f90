program main
  use ieee_exceptions
  real :: r(4), a(3, 4) = 2
  logical :: raised
  call kernel(r, a, 4, 3)
  call ieee_get_flag(ieee_divide_by_zero, raised)
  print *, r, raised
end program
