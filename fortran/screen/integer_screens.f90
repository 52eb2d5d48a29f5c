!> Narrows the centres down to a few for each long row, by dot products in 16-bit integers.
!>
!> They have about three digits: too few to decide between close centres, but enough to rule out
!> the rest.
module integer_screens
    use arenas, only: arena, take
    use datasets, only: dataset
    use error_bounds, only: largest_square, trusted_radius
    use flags, only: flag, list_flagged
    use integer_tiles, only: add_stretch, integer_lanes
    use kinds, only: int16, int32, int64, lanes, sp, tile_points
    use screened_rows, only: convert_row
    use screens, only: float_screen
    use tiles, only: measure_stretches, whole_tiles
    implicit none (type, external)
    private
    public :: lay_out_integer_screen, start_integer_screen, round_rows, take_dots, list_by_dots

    !> Columns summed in 16 bits. No such stretch of a point is longer than `longest` digits, so
    !> that the high halves of their products cannot overflow.
    integer, parameter :: stretch = 64
    real(sp), parameter :: longest = 46000, largest_digit = 32700
    !> The stretches of a longer row could overflow 32 bits.
    integer, parameter, public :: most_integer_columns = stretch * 2**16

    !> A point as digits * unit, and its squared length.
    type, public :: rounding
        real(sp) :: unit, square
    end type rounding

    type, public :: integer_screen
        integer :: columns, centers, places = 0
        !> A true dot product, in units of 2**16 digits, is within these of the one summed.
        real(sp) :: below, above
        real(sp) :: square_error  !< Relative, of a squared length
        integer(int16), pointer, contiguous :: panels(:, :) => null()
        real(sp), pointer, contiguous :: units(:) => null(), squares(:) => null()
    end type integer_screen

contains

    subroutine lay_out_integer_screen(self, memory, screen)
        type(integer_screen), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(float_screen), intent(in) :: screen

        self%columns = screen%columns
        self%centers = screen%centers
        self%places = screen%centers + modulo(-screen%centers, integer_lanes)
        call take(memory, self%panels, [integer(int64) :: integer_lanes * int(self%columns, &
            int64), self%places / integer_lanes])
        call take(memory, self%units, [integer(int64) :: self%places])
        call take(memory, self%squares, [integer(int64) :: self%places])
    end subroutine lay_out_integer_screen

    !> Rounds the centres of a screen that has one group.
    subroutine start_integer_screen(self, screen, digits)
        type(integer_screen), intent(inout) :: self
        type(float_screen), intent(in) :: screen
        integer(int16), intent(out) :: digits(self%columns)  !< Scratch

        type(rounding) :: rounded
        integer :: center

        ! Truncating both points costs under 2 sqrt(stretch) longest / 2**16 a stretch, and
        ! float32 under 1. Each product's high half is rounded down.
        self%below = ((self%columns - 1) / stretch + 1) &
            * (1.41_sp * sqrt(real(min(self%columns, stretch), sp)) + 1)
        self%above = self%below + self%columns
        self%square_error = 1 - screen%error%below
        self%panels(:, size(self%panels, 2)) = 0
        self%units = 0
        self%squares = largest_square
        do center = 1, self%centers
            call round_to_digits(self%columns, screen%points(:, center), digits, rounded)
            self%panels(mod(center - 1, integer_lanes) + 1::integer_lanes, &
                (center - 1) / integer_lanes + 1) = digits
            self%units(center) = rounded%unit
            self%squares(center) = rounded%square
        end do
    end subroutine start_integer_screen

    !> Rounds up to a panel of rows, and repeats the last to fill its tile.
    pure subroutine round_rows(screen, data, rows, point, digits, rounded)
        type(float_screen), intent(in) :: screen
        type(dataset), intent(in) :: data
        integer(int64), intent(in) :: rows(:)
        real(sp), intent(out) :: point(data%columns)  !< Scratch
        integer(int16), intent(out) :: digits(data%columns, lanes)
        type(rounding), intent(out) :: rounded(lanes)

        real(sp) :: unused
        integer :: entry

        do entry = 1, whole_tiles(size(rows))
            call convert_row(screen, data, rows(min(entry, size(rows))), point, unused)
            call round_to_digits(data%columns, point, digits(:, entry), rounded(entry))
        end do
    end subroutine round_rows

    pure subroutine round_to_digits(columns, point, digits, rounded)
        integer, intent(in) :: columns
        real(sp), intent(in) :: point(columns)
        integer(int16), intent(out) :: digits(columns)
        type(rounding), intent(out) :: rounded

        real(sp), parameter :: least_unit = 2.0_sp**(-55)  ! Covers underflow
        real(sp) :: widest, longest_square, gain

        call measure_stretches(columns, point, stretch, rounded%square, longest_square, widest)
        rounded%unit = max(sqrt(longest_square) * (1 / longest), widest * (1 / largest_digit), &
            least_unit)
        gain = 1 / rounded%unit
        digits = int(point * gain, int16)
    end subroutine round_to_digits

    !> Dot products of each point with every centre.
    pure subroutine take_dots(self, count, points, dots)
        type(integer_screen), intent(in) :: self
        integer, intent(in) :: count
        integer(int16), intent(in) :: points(self%columns, lanes)
        integer(int32), intent(out) :: dots(self%places, lanes)

        integer :: place, first, column

        do place = 1, self%places, integer_lanes
            do first = 1, count, tile_points
                do column = 1, self%columns, stretch
                    call add_stretch(min(stretch, self%columns - column + 1), column == 1, &
                        self%panels(integer_lanes * (column - 1_int64) + 1:, place / integer_lanes &
                        + 1), self%columns, points(column, first), self%places, dots(place, first))
                end do
            end do
        end do
    end subroutine take_dots

    !> Lists the centres that may be among a row's `wanted` nearest: all, if it is not finite.
    pure subroutine list_by_dots(self, row, dots, wanted, scratch, flagged, candidates, count)
        type(integer_screen), intent(in) :: self
        type(rounding), intent(in) :: row
        integer(int32), intent(in) :: dots(self%places)
        integer, intent(in) :: wanted
        real(sp), intent(out) :: scratch(self%places)
        integer(int32), intent(out) :: flagged(self%places)
        integer, intent(out) :: candidates(self%places), count

        call sift(integer_lanes * (self%places / integer_lanes), self%units, self%squares, &
            scratch, flagged)
        call list_flagged(self%centers, flagged, candidates, count)
    contains
        !> Bounds each squared distance, less the row's own squared length, from both sides.
        pure subroutine sift(places, units, squares, highs, flagged)
            integer, intent(in) :: places
            real(sp), intent(in) :: units(places), squares(places)
            real(sp), intent(out) :: highs(places)
            integer(int32), intent(out) :: flagged(places)

            real(sp), parameter :: close_call = 1.0e-8_sp  ! In float64
            real(sp) :: gain, cutoff, passed
            integer :: place, rank

            gain = 2.0_sp**17 * row%unit
            cutoff = huge(cutoff)
            do place = 1, places
                highs(place) = squares(place) * (1 + self%square_error) &
                    - gain * units(place) * (dots(place) - self%below)
                cutoff = min(cutoff, highs(place))
            end do
            do rank = 2, wanted
                passed = cutoff
                cutoff = huge(cutoff)
                do place = 1, places
                    cutoff = min(cutoff, &
                        highs(place) + merge(huge(cutoff), 0.0_sp, highs(place) <= passed))
                end do
            end do
            cutoff = cutoff + close_call * row%square
            if (max(cutoff, 0.0_sp) + row%square >= trusted_radius**2) cutoff = huge(cutoff)
            do place = 1, places
                flagged(place) = not(flag(squares(place) * (1 - self%square_error) &
                    - gain * units(place) * (dots(place) + self%above) > cutoff))
            end do
        end subroutine sift
    end subroutine list_by_dots
end module integer_screens
