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
    public :: quick_dot, quick_square, quick_square_between, unrounded_square

    integer, parameter, public :: parts = 8

contains

    !> Squared distances from one row to each listed centre.
    pure subroutine exact_squares(data, row, centers, listed, squares)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: row
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous :: listed(:)
        real(dp), intent(out), contiguous :: squares(:)

        real(dp) :: total(4)
        integer :: first, last

        do first = 1, size(listed), 4
            last = min(first + 3, size(listed))
            total = four_squares(data, [row, row, row, row], centers, [listed(first), &
                listed(min(first + 1, last)), listed(min(first + 2, last)), listed(last)])
            squares(first:last) = total(:last - first + 1)
        end do
    end subroutine exact_squares

    !> Four sums at once, because one sum in order would wait on each addition.
    pure function four_squares(data, rows, centers, chosen) result(total)
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(4)
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in) :: chosen(4)
        real(dp) :: total(4)

        real(dp) :: scales(4)

        scales = 1
        if (data%spherical) scales = data%scales(rows)
        total = sum_in_order(data%columns, data%rows, data%x, rows, scales, centers, chosen)
    end function four_squares

    pure function sum_in_order(columns, length, x, rows, scales, centers, chosen) result(total)
        integer, intent(in) :: columns, chosen(4)
        integer(int64), intent(in) :: length, rows(4)
        real(wp), intent(in) :: x(columns, length)
        real(dp), intent(in) :: scales(4)
        real(dp), intent(in), contiguous :: centers(:, :)
        real(dp) :: total(4)

        integer, parameter :: stride = 16
        real(dp) :: terms(stride, 4)
        integer :: done, column, pair

        ! Only the additions must be in order; the terms can come in vectors.
        total = 0
        do done = 0, columns - stride, stride
            do pair = 1, 4
                !$omp simd
                do column = 1, stride
                    terms(column, pair) = term(done + column, pair)
                end do
            end do
            do column = 1, stride
                total = total + terms(column, :)
            end do
        end do
        do column = 1, mod(columns, stride)
            do pair = 1, 4
                total(pair) = total(pair) + term(columns - mod(columns, stride) + column, pair)
            end do
        end do
    contains
        pure real(dp) function term(column, pair)
            integer, intent(in) :: column, pair

            term = (x(column, rows(pair)) * scales(pair) - centers(column, chosen(pair)))**2
        end function term
    end function sum_in_order

    !> Whether the exact squares could be in another order than these quick ones.
    elemental logical function is_close_call(smaller, larger)
        real(dp), intent(in) :: smaller, larger

        is_close_call = larger <= smaller * (1 + 1.0e-9_dp) + 1.0e-290_dp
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

        real(dp) :: sums(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = (row(column) * factor - center(column))**2
        end function term
    end function sum_in_parts

    !> To a mean that is a centre plus a far smaller residue.
    pure function unrounded_square(length, row, center, residue) result(total)
        integer, intent(in) :: length
        real(wp), intent(in) :: row(length)
        real(dp), intent(in) :: center(length), residue(length)
        real(dp) :: total

        real(dp) :: sums(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = ((row(column) - center(column)) - residue(column))**2
        end function term
    end function unrounded_square

    pure function quick_square_between(length, one, other) result(total)
        integer, intent(in) :: length
        real(dp), intent(in) :: one(length), other(length)
        real(dp) :: total

        real(dp) :: sums(parts)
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

        real(dp) :: sums(parts)
        integer :: done, part

        include "parts.inc"
    contains
        pure real(dp) function term(column)
            integer, intent(in) :: column

            term = one(column) * other(column)
        end function term
    end function quick_dot
end module distances
