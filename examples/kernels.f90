module kernels
  implicit none
contains
  ! The dot product of two quantised vectors.
  integer function dot8(n, a, b) result(total)
    integer, intent(in) :: n
    integer(1), intent(in) :: a(n), b(n)
    integer :: i
    total = 0
    do i = 1, n
      total = total + int(a(i)) * int(b(i))
    end do
  end function

  ! The same for each column of a matrix, with assumed shapes.
  subroutine column_dots(matrix, vector, dots)
    integer(1), intent(in) :: matrix(:, :), vector(:)
    integer, intent(out) :: dots(:)
    integer :: row, column, total
    do column = 1, size(matrix, 2)
      total = 0
      do row = 1, size(matrix, 1)
        total = total + int(matrix(row, column)) * int(vector(row))
      end do
      dots(column) = total
    end do
  end subroutine
end module
