!> Distances in float64.
!>
!> "Exact" means as AS 136 computes them: columns summed in order, without fused multiply-add.
!> They have the same bits on every CPU, and only they may settle a close call. "Quick" ones are
!> summed in eight parts, which vectorises and yet rounds the same on every CPU.
module distances
    use datasets, only: dataset, scale_of
    use kinds, only: dp, int64, wp
    implicit none (type, external)
    private
    public :: exact_squares, is_close_call
    public :: quick_dot, quick_square, quick_square_between

    integer, parameter, public :: parts = 8

contains

    !> Squared distances from one row to each listed centre.
    pure subroutine exact_squares(data, row, centers, listed, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: listed(:)
        real(dp), intent(out), contiguous :: squares(:)

        call sum_in_order(data%columns, data%x(:, row), scale_of(data, row), centers, &
            size(listed), listed, squares)
    end subroutine exact_squares

    pure subroutine sum_in_order(columns, row, factor, centers, count, listed, squares)
        integer, intent(in) :: columns, count, listed(count)
        real(wp), intent(in) :: row(columns)
        real(dp), intent(in) :: factor
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp), intent(out) :: squares(count)

        real(dp) :: one, other
        integer :: first, last, column

        ! Two at once, because one would wait on each addition.
        do first = 1, count, 2
            last = min(first + 1, count)
            one = 0
            other = 0
            !GCC$ novector
            do column = 1, columns
                one = one + (row(column) * factor - centers(column, listed(first)))**2
                other = other + (row(column) * factor - centers(column, listed(last)))**2
            end do
            squares(first) = one
            squares(last) = other
        end do
    end subroutine sum_in_order

    !> Whether the exact squares could be in another order than these quick ones, for any number of
    !> columns.
    elemental logical function is_close_call(smaller, larger)
        real(dp), intent(in) :: smaller, larger

        is_close_call = larger <= smaller * (1 + 1.0e-6_dp) + 1.0e-290_dp
    end function is_close_call

    pure function quick_square(data, row, center) result(square)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in) :: center(data%columns)
        real(dp) :: square

        square = sum_in_parts(data%columns, data%x(:, row), scale_of(data, row), center)
    end function quick_square

    pure function sum_in_parts(length, row, factor, center) result(total)
        integer, intent(in) :: length
        real(wp), intent(in) :: row(length)
        real(dp), intent(in) :: factor, center(length)
        real(dp) :: total

        real(dp) :: partial(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = (row(column) * factor - center(column))**2
        end function term
    end function sum_in_parts

    pure function quick_square_between(length, one, other) result(total)
        integer, intent(in) :: length
        real(dp), intent(in) :: one(length), other(length)
        real(dp) :: total

        real(dp) :: partial(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = (one(column) - other(column))**2
        end function term
    end function quick_square_between

    pure function quick_dot(length, one, other) result(total)
        integer, intent(in) :: length
        real(dp), intent(in) :: one(length), other(length)
        real(dp) :: total

        real(dp) :: partial(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = one(column) * other(column)
        end function term
    end function quick_dot
end module distances
