program run
  use cells
  use iso_c_binding
  integer :: wanted(100) = 0
  real :: out(100) = 1
  type(holder), pointer :: none(:)
  ! An empty array may start anywhere.
  call c_f_pointer(transfer(65536_8, c_null_ptr), none, [0])
  call absent(100, wanted, out)
  call component(100, wanted, out, 0, none)
  print *, sum(out)
end
