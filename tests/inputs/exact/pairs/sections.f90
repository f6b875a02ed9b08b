! Assignments between sections of one array, which may lie apart, overlap either way, or have other strides.
subroutine kernel(q, to, from, extents, step)
  integer, intent(in) :: to(3), from(3), extents(3), step
  ELEMENT, intent(inout) :: q(40, 6, 5)
  q(to(1):to(1) + extents(1) - 1, to(2):to(2) + extents(2) - 1, to(3):to(3) + extents(3) - 1) = &
    q(from(1):from(1) + step * (extents(1) - 1):step, from(2):from(2) + extents(2) - 1, from(3):from(3) + extents(3) - 1)
end subroutine

! The array is allocated anew in some of these assignments, and not in others.
subroutine grow(source)
  ELEMENT, pointer, intent(in) :: source(:)
  ELEMENT, allocatable :: whole(:)
  integer :: round
  do round = 1, 12
    whole = source(1 + round / 3:)
    source(30) = round
    print *, lbound(whole), whole
  end do
end subroutine
