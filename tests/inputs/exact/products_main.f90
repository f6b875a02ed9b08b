program main
  real :: total(48), x(48, 48), w(48)
  integer :: i
  x = reshape([(mod(i * 7919, 1000) / 111.0, i = 1, 48 * 48)], [48, 48])
  w = [(mod(i * 31, 17) / 9.0 - 0.9, i = 1, 48)]
  call kernel(total, x, w, 0.73, 48)
  print '(es16.8)', total
end program
