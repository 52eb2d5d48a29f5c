!> The float32 distance kernels. This file and ranking.f90 alone are compiled with fused
!> multiply-add and with sums in any order, which the screen's error margin allows for.
module tiles
    use kinds, only: int16, int32, lanes, sp, tile_points
    implicit none (type, external)
    private
    public :: square_tiles, square_narrow_tiles, square_pairs, square_between, whole_tiles
    public :: measure_point, round_point

    !> For a panel of only a few points. Fewer sums at once would wait on each addition.
    integer, parameter, public :: narrow_lanes = 8, narrow_points = 8

contains

    pure function whole_tiles(count) result(padded)
        integer, intent(in) :: count
        integer :: padded

        padded = tile_points * ((count + tile_points - 1) / tile_points)
    end function whole_tiles

    pure subroutine square_tiles(columns, panel, points, count, listed, squares)
        integer, parameter :: width = lanes, height = tile_points
        include "squares.inc"
    end subroutine square_tiles

    pure subroutine square_narrow_tiles(columns, panel, points, count, listed, squares)
        integer, parameter :: width = narrow_lanes, height = narrow_points
        include "squares.inc"
    end subroutine square_narrow_tiles

    !> Squared distances from each point to two of the centres.
    pure subroutine square_pairs(columns, count, points, centers, one, other, to_one, to_other)
        integer, intent(in) :: columns, count, one(count), other(count)
        real(sp), intent(in) :: points(columns, count)
        real(sp), intent(in), contiguous :: centers(:, :)
        real(sp), intent(out) :: to_one(count), to_other(count)

        real(sp) :: first, second
        integer :: point, column

        do point = 1, count
            first = 0
            second = 0
            do column = 1, columns
                first = first + (points(column, point) - centers(column, one(point)))**2
                second = second + (points(column, point) - centers(column, other(point)))**2
            end do
            to_one(point) = first
            to_other(point) = second
        end do
    end subroutine square_pairs

    pure real(sp) function square_between(columns, one, other)
        integer, intent(in) :: columns
        real(sp), intent(in) :: one(columns), other(columns)

        square_between = sum((one - other)**2)
    end function square_between

    !> A point's squared length and its largest value.
    pure subroutine measure_point(columns, point, square, widest)
        integer, intent(in) :: columns
        real(sp), intent(in) :: point(columns)
        real(sp), intent(out) :: square, widest

        integer(int32) :: bits  ! Which order as the values do, and have a quicker maximum
        integer :: column

        square = 0
        bits = 0
        do column = 1, columns
            square = square + point(column)**2
            bits = max(bits, transfer(abs(point(column)), bits))
        end do
        widest = transfer(bits, widest)
    end subroutine measure_point

    !> Rounds point * gain to whole numbers, and sums the squares of what that leaves.
    pure subroutine round_point(columns, point, gain, digits, residual)
        integer, intent(in) :: columns
        real(sp), intent(in) :: point(columns), gain
        integer(int16), intent(out) :: digits(columns)
        real(sp), intent(out) :: residual

        integer :: column, digit

        residual = 0
        do column = 1, columns
            digit = int(point(column) * gain + sign(0.5_sp, point(column)))
            digits(column) = int(digit, int16)
            residual = residual + (point(column) * gain - digit)**2
        end do
    end subroutine round_point
end module tiles
