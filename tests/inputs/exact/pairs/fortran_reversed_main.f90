program main
  interface
    subroutine kernel(r, a, b, n)
      integer, value :: n
      real :: r(n), a(n), b(n)
    end subroutine
  end interface
  real :: r(40) = 0.37
  integer :: i, n
  do n = 1, 40
    call kernel(r, [(i / 7.0, i = 1, n)], [(i / 11.0 - 2, i = 1, n)], n)
  end do
  print '(es16.8)', r
end program
