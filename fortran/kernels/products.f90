!> Squared distances as |x|^2 + |c|^2 - 2 x.c, in either precision. Like tiles.f90, this file is
!> compiled with fused multiply-add and with sums in any order, so last digits vary with the CPU.
module products
    use kinds, only: dp, sp, tile_points
    implicit none (type, external)
    private
    public :: square_wide, square_narrow

    !> A tile is two vectors of centres by six rows. Its twelve sums hide the latency of
    !> multiply-add, and leave registers for the operands. A vector holds tile_points in float64.
    integer, parameter, public :: product_rows = 6
    integer, parameter, public :: wide_panel = 2 * tile_points, narrow_panel = 4 * tile_points
    !> Columns summed on their own, so that the rounding of a long sum does not pile up.
    integer, parameter :: stretch = 256

contains

    pure subroutine square_wide(length, places, count, panels, points, lengths, squares)
        integer, parameter :: rp = dp, width = wide_panel
        include "products.inc"
    end subroutine square_wide

    pure subroutine square_narrow(length, places, count, panels, points, lengths, squares)
        integer, parameter :: rp = sp, width = narrow_panel
        include "products.inc"
    end subroutine square_narrow
end module products
