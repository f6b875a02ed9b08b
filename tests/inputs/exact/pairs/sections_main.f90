program main
  interface
    subroutine grow(source)
      ELEMENT, pointer, intent(in) :: source(:)
    end subroutine
  end interface
  ELEMENT :: flat(40 * 6 * 5)
  ELEMENT, pointer :: source(:)
  integer :: to(3), from(3), extents(3), round, i, step
  integer(8) :: seed = 1, total
  do round = 1, 3000
    do i = 1, size(flat)
      flat(i) = mod(i * 7, 101)
    end do
    step = merge(1, 3 * next(2) - 1, next(3) > 0)
    extents = [merge(next(4), next(14), next(2) > 0), 1 + next(4), 1 + next(3)]
    to = 1 + [12 + next(4), next(3), next(3)]
    from = 1 + [12 + next(3), next(3), next(3)]
    if (next(3) == 0) to(1) = 1
    call kernel(flat, to, from, extents, step)
    total = 0
    do i = 1, size(flat)
      total = total + int(flat(i), 8) * i * i
    end do
    print *, total
  end do
  allocate (source(30))
  source = [(i, i = 1, 30)]
  call grow(source)
contains
  integer function next(limit)
    integer, intent(in) :: limit
    seed = mod(seed * 48271, 2147483647_8)
    next = int(mod(seed / 16, int(limit, 8)))
  end function
end program
