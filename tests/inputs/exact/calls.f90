module echo
contains
  subroutine add_echo(to, from, m)
    integer :: m, j
    real :: to(m), from(m)
    do j = 1, m
      to(j) = to(j) + from(j) / 3
    end do
  end subroutine
  subroutine columns(u, m, n, lag)
    integer :: m, n, lag, i
    real :: u(m, n + lag)
    do i = 1, n
      call add_echo(u(:, i + lag), u(:, i), m)
    end do
  end subroutine
end module
