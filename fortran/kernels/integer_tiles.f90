!> Dot products in 16-bit integers, of which a vector holds twice as many as of float32.
module integer_tiles
    use flags, only: flag
    use kinds, only: int16, int32, tile_points
    implicit none (type, external)
    private
    public :: add_stretch

    integer, parameter, public :: integer_lanes = 32

contains

    !> Sums the high halves of the products, each of which gfortran makes one instruction.
    pure subroutine add_stretch(columns, is_first, panel, point_step, points, dot_step, dots)
        integer, intent(in) :: columns, point_step, dot_step
        logical, intent(in) :: is_first
        integer(int16), intent(in) :: panel(integer_lanes, columns)
        integer(int16), intent(in) :: points((tile_points - 1) * point_step + columns)
        integer(int32), intent(inout) :: dots((tile_points - 1) * dot_step + integer_lanes)

        integer(int16) :: total(integer_lanes, tile_points)
        integer :: column, point, lane, kept

        include "tile.inc"
        kept = flag(.not. is_first)
        !GCC$ unroll 8
        do point = 1, tile_points
            !$omp simd
            do lane = 1, integer_lanes
                dots((point - 1) * dot_step + lane) = total(lane, point) &
                    + iand(dots((point - 1) * dot_step + lane), kept)
            end do
        end do
    contains
        pure integer(int16) function term(lane, point, column)
            integer, intent(in) :: lane, point, column

            term = int(shifta(int(panel(lane, column)) &
                * int(points((point - 1) * point_step + column)), 16), int16)
        end function term
    end subroutine add_stretch
end module integer_tiles
