program main
  use echo
  real :: u(2, 203)
  u = 1
  call columns(u, 2, 200, 3)
  print '(es16.8)', u(1, :)
end program
