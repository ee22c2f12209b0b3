! Works until its standard input ends. Every round must give the same, so the output does not depend on their number.
module nests
  implicit none
  integer, parameter :: n = 96
contains
  subroutine multiply(m, a, b, c)
    integer, intent(in) :: m
    double precision :: a(m, m), b(m, m), c(:, :)
    integer :: i, j, k
    do j = 1, m
      do k = 1, m
        do i = 1, m
          c(i, j) = c(i, j) + a(i, k) * b(k, j)
        end do
      end do
    end do
  end subroutine

  subroutine scatter(m, at, x, y)
    integer, intent(in) :: m, at(m)
    double precision :: x(m), y(0:m)
    integer :: i
    do i = 1, m
      y(at(i)) = y(at(i)) + sin(x(i))**2
    end do
  end subroutine

  double precision function weighted(a, is_signed) result(total)
    double precision, intent(in) :: a(n, n)
    logical, intent(in) :: is_signed
    integer :: i, j
    total = 0
    do j = 1, n
      do i = 1, n
        total = total + a(i, j) * merge(modulo(i - j, 3) - 1, 1, is_signed)
      end do
    end do
    total = total + i
  end function
end module

program rounds
  use, intrinsic :: iso_c_binding, only: c_int, c_long
  use nests
  implicit none
  interface
    integer(c_int) function poll(descriptors, count, milliseconds) bind(c)
      import
      integer(c_int) :: descriptors(2)
      integer(c_long), value :: count
      integer(c_int), value :: milliseconds
    end function
  end interface
  double precision :: a(n, n), b(n, n), c(n, n), y(0:n * n), seen(2), first(2)
  integer :: at(n * n), i, input(2)
  logical :: is_last
  a = reshape([(1 / (1d0 + i), i = 1, n * n)], [n, n])
  b = reshape([(merge(0.1d0 * i, 0d0, mod(i, 7) == 0), i = 1, n * n)], [n, n])
  at = [(mod(5 * i, n * n), i = 1, n * n)]
  first = 0
  do
    input = [0, 1]
    is_last = poll(input, 1_c_long, 5) > 0
    c = spread(a(:, 1), 2, n)
    y = spread(0d0, 1, n * n + 1)
    call multiply(n, a, b, c)
    call multiply(n / 2, a, b, c(::2, ::2))
    call scatter(n * n, at, c, y)
    seen = [weighted(c, .true.), weighted(y, .false.)]
    if (any(transfer(seen, 1_8, 2) /= transfer(first, 1_8, 2))) print '(2es25.17)', seen
    first = seen
    if (is_last) exit
  end do
end program
