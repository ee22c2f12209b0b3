! The gradient of a discontinuous Galerkin shallow-water model: the DG kernel of OpenCase's Figure 1.
module model
  implicit none
  integer, parameter :: nx = 4, points = nx * nx, elements = 6 * 32 * 32
  double precision :: flx(points, elements), fly(points, elements), grad(points, elements)
  double precision :: delta(nx, nx), der(nx, nx), gw(nx)
contains
  subroutine step(dt)
    double precision, intent(in) :: dt
    double precision :: s1, s2
    integer :: ie, ii, i, j, k, l
30  do ie = 1, elements
40    do ii = 1, points
        k = modulo(ii - 1, nx) + 1
        l = (ii - 1) / nx + 1
        s2 = 0
80      do j = 1, nx
          s1 = 0
100       do i = 1, nx
            s1 = s1 + (delta(l, j) * flx(i + (j - 1) * nx, ie) * der(i, k) + &
                       delta(i, k) * fly(i + (j - 1) * nx, ie) * der(j, l)) * gw(i)
          end do
          s2 = s2 + s1 * gw(j)
        end do
        grad(ii, ie) = s2
      end do
    end do
220 do ie = 1, elements
230   do ii = 1, points
        flx(ii, ie) = flx(ii, ie) + dt * grad(ii, ie)
250     fly(ii, ie) = fly(ii, ie) + dt * grad(ii, ie)
      end do
    end do
  end subroutine

  subroutine fill()
    integer :: a, b
    do a = 1, nx
      gw(a) = 0.125d0 * (a + 1)
      do b = 1, nx
        delta(b, a) = merge(1, 0, a == b)
        der(b, a) = (a - b + 0.5d0) / nx
      end do
    end do
    do a = 1, elements
      do b = 1, points
        flx(b, a) = mod(a * 7 + b * 3, 11) / 11d0
        fly(b, a) = mod(a * 5 + b, 13) / 13d0
      end do
    end do
  end subroutine
end module

program dg
  use model
  implicit none
  integer, parameter :: steps = 10
  double precision :: start, finish, operations
  integer :: n
  call fill()
  ! The program has one thread, so processor time is its time without what other programs take.
  call cpu_time(start)
  do n = 1, steps
    call step(0.005d0)
  end do
  call cpu_time(finish)
  operations = dble(steps) * elements * points * (7 * nx * nx + 2 * nx + 4)
  print '(a, f0.4)', 'Gflops = ', operations / (finish - start) * 1d-9
  print '(a, es24.16)', 'SUM = ', sum(flx * spread([(n, n = 1, points)], 2, elements) + fly)
end program
