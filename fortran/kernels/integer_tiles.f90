!> Exact dot products of small integers. One instruction takes twice as many terms in 16 bits as in
!> float32 and, with VNNI, four times as many in 8 bits.
module integer_tiles
    use kinds, only: int8, int16, int32, lanes, tile_points, vector_bits
    implicit none (type, external)
    private
    public :: dot_tiles_16, dot_tiles_8

    integer, parameter, public :: dot_points = max(2, tile_points / 2)

contains

    pure subroutine dot_tiles_16(vectors, used, panel, points, count, listed, dots)
        integer, parameter :: digit = int16, bits = 16
        include "dots.inc"
    end subroutine dot_tiles_16

    pure subroutine dot_tiles_8(vectors, used, panel, points, count, listed, dots)
        integer, parameter :: digit = int8, bits = 8
        include "dots.inc"
    end subroutine dot_tiles_8
end module integer_tiles
