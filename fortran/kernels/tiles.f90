!> The float32 distance kernels. This file and ranking.f90 alone are compiled with fused
!> multiply-add and with sums in any order, which the screen's error margin allows for.
module tiles
    use kinds, only: lanes, sp, tile_points
    implicit none (type, external)
    private
    public :: square_tiles, square_narrow_tiles, square_pairs, measure_stretches, whole_tiles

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

    !> A point's squared length, the greatest of any stretch of its columns, and its largest value.
    pure subroutine measure_stretches(columns, point, stretch, square, longest_square, widest)
        integer, intent(in) :: columns, stretch
        real(sp), intent(in) :: point(columns)
        real(sp), intent(out) :: square, longest_square, widest

        real(sp) :: part
        integer :: first

        square = 0
        longest_square = 0
        do first = 1, columns, stretch
            part = sum(point(first:min(first + stretch - 1, columns))**2)
            square = square + part
            longest_square = max(longest_square, part)
        end do
        widest = 0
        do first = 1, columns
            widest = max(widest, abs(point(first)))
        end do
    end subroutine measure_stretches
end module tiles
