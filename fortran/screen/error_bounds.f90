!> How far a screened distance can be from the true one. docs/error-bounds.md derives each term.
!>
!> Rounding a row to float32 moves it by an absolute error, and the arithmetic adds a relative one.
!> All float32 distances and bounds in kmns are in the screen's units.
module error_bounds
    use kinds, only: int32, sp
    implicit none (type, external)
    private
    public :: relative_error_of, absolute_error_of, at_least, at_most, clamped, unless_clamped

    real(sp), parameter, public :: unit_roundoff = epsilon(1.0_sp) / 2
    !> Squares are capped here, so that padding, overflow and NaN all read as equally far.
    real(sp), parameter, public :: largest_square = 2.0_sp**120
    !> Above every lower bound, yet safe in arithmetic. As an upper bound, it says nothing.
    real(sp), parameter, public :: far_away = 2.0_sp**62
    !> Centres are clamped to a box, which brings them no further from any row inside it, so lower
    !> bounds hold. Rows, and upper bounds, beyond this radius are given up.
    real(sp), parameter, public :: trusted_radius = 2.0_sp**48
    real(sp), parameter, public :: box_edge = 4 * trusted_radius
    real(sp), parameter, public :: underflow_error = 2.0_sp**(-60)

    !> Factors that take a screened distance to below and above the exact one of its two points.
    type, public :: relative_error
        real(sp) :: below, above
    end type relative_error

contains

    pure function relative_error_of(columns, place_mask) result(error)
        integer, intent(in) :: columns
        integer(int32), intent(in) :: place_mask  !< The bits of a square that its key drops
        type(relative_error) :: error

        error%below = max(0.0_sp, 1 - (columns + 16) * unit_roundoff)
        error%above = (2 - error%below) * (1 + place_mask * unit_roundoff)
        if (popcnt(place_mask) >= digits(1.0_sp)) error%below = 0
    end function relative_error_of

    !> Rounding moves a row by at most u |row|, and a centre by u (|row| + distance), whose second
    !> term is left to the relative error.
    elemental function absolute_error_of(squared_norm) result(error)
        real(sp), intent(in) :: squared_norm
        real(sp) :: error

        error = 3 * unit_roundoff * sqrt(squared_norm) + underflow_error
        error = merge(error, far_away, squared_norm < trusted_radius**2)
    end function absolute_error_of

    !> A distance that the true one is not below.
    elemental function at_least(relative, square, absolute) result(distance)
        type(relative_error), intent(in) :: relative
        real(sp), intent(in) :: square, absolute
        real(sp) :: distance

        distance = max(0.0_sp, sqrt(min(square, largest_square)) * relative%below - absolute)
    end function at_least

    !> A distance that the true one is not above.
    elemental function at_most(relative, square, absolute) result(distance)
        type(relative_error), intent(in) :: relative
        real(sp), intent(in) :: square, absolute
        real(sp) :: distance

        distance = unless_clamped((sqrt(square) + absolute) * relative%above)
    end function at_most

    elemental real(sp) function clamped(coordinate)
        real(sp), intent(in) :: coordinate

        clamped = max(-box_edge, min(coordinate, box_edge))
    end function clamped

    !> Gives up an upper bound that may be on the distance to a clamped centre.
    elemental real(sp) function unless_clamped(distance)
        real(sp), intent(in) :: distance

        unless_clamped = merge(distance, far_away, distance < trusted_radius)
    end function unless_clamped
end module error_bounds
