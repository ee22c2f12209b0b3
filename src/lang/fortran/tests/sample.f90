module field
  use, intrinsic :: iso_fortran_env, only: wp => real64
  implicit none
  private
  public :: kernel
  integer, parameter :: nx = 9, ik = selected_int_kind(9)
  real(wp), parameter :: pi = 4 * atan(1.0_wp), w(3) = [0.25_wp, 0.5_wp, 0.25_wp]
  real(wp) :: grid(0:nx + 1, -1:nx), scale = 2
  real(wp), allocatable :: work(:, :)
  type point
    real :: x, y
  end type
  interface norm
    module procedure twice
  end interface
contains
  pure real(wp) function twice(x) result(y)
    real(wp), intent(in) :: x
    y = 2 * x
  end function

  subroutine kernel(n, a, v, mask, total)
    integer(ik), intent(in) :: n
    real(wp), intent(inout) :: a(0:, :), v(n)
    logical, intent(in) :: mask(n)
    real(wp), intent(out) :: total
    real(wp), allocatable :: row(:)
    real(wp) :: t
    integer :: i, j, k
    allocate(row(0:n))
    total = 0; row = 1 ! Two statements.
    outer: do j = 1, min(n, size(a, 2), nx)
      do i = lbound(a, 1) + 1, min(n, nx) - 1
        t = (w(1) * grid(i - 1, j) + w(2) * grid(i, j)) + &
            & w(3) * grid(i + 1, j)
        if (mask(i) .and. .not. t < 0) then
          a(i, j) = twice(t)**2 + sign(pi, t) * work(i, j)
        else if (i > 3) then
          a(i, j) = max(t, scale, real(modulo(-i, 4), wp)) - nint(t)
        end if
      end do
      do k = n, 1, -2
        if (v(k) > 1.45_wp) cycle outer
        if (v(k) < 0.51_wp) exit outer
      end do
      select case (j)
      case (1, 3:4)
        v(2:n) = v(2:n) + row(1:n - 1)
      case default
        block
          real(wp) :: u
          u = v(j)
          total = total + u**3
        end block
      end select
    end do outer
    do concurrent (k = 1:n, k /= 2)
      v(k) = v(k) / ishft(k, 1)
    end do
    deallocate(row)
  end subroutine
end module
