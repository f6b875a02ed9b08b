! The two calls share an array, which the tags of either one know nothing of.
subroutine kernel(from, to, n)
  integer(8) :: n
  integer :: from(n), to(n)
  integer(8) :: i
  do i = 1, n
    to(i) = from(n + 1 - i) + 3
  end do
end subroutine

subroutine twice(first, second, third, fourth, n)
  integer(8) :: n
  integer, pointer, contiguous :: first(:), second(:), third(:), fourth(:)
  call kernel(first, second, n)
  call kernel(third, fourth, n)
end subroutine
