module cells
  type holder
    real, pointer :: values(:)
  end type
contains
  subroutine absent(n, wanted, out, values)
    integer :: n, wanted(n)
    real :: out(n)
    real, allocatable, optional :: values(:)
    do i = 1, n
      if (wanted(i) > 0) out(i) = values(i)
    end do
  end
  subroutine component(n, wanted, out, count, holders)
    integer :: n, wanted(n), count
    real, target :: out(n)
    type(holder) :: holders(count)
    do i = 1, n
      if (wanted(i) > 0) out(i) = holders(1)%values(i)
    end do
  end
end module
