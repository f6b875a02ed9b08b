program main
  interface
    subroutine twice(first, second, third, fourth, n)
      integer(8) :: n
      integer, pointer, contiguous :: first(:), second(:), third(:), fourth(:)
    end subroutine
  end interface
  integer, target :: cells(120)
  integer, pointer, contiguous :: first(:), second(:), third(:), fourth(:)
  integer :: i
  cells = [(i * i, i = 1, 120)]
  first => cells(1:40)
  second => cells(41:80)
  third => cells(41:80)
  fourth => cells(81:120)
  call twice(first, second, third, fourth, 40_8)
  print *, cells(81:82)
end program
