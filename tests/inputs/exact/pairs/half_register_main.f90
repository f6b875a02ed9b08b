program main
  real :: a(2, 40) = 2, b(40) = 3, c(40)
  call kernel(a, b, c, 40)
  print *, c(40)
end program
