!> Narrows the centres down to a few for each long row, by dot products in 16-bit integers.
!>
!> A vector holds twice as many of those as of float32, and they have about three digits: too few
!> to decide between close centres, but enough to rule out the rest.
module shortlists
    use arenas, only: arena, take
    use flags, only: flag, list_flagged
    use kinds, only: int16, int32, int64, sp, tile_points
    use screens, only: horizon, screen
    use tiles, only: measure_stretches
    implicit none (type, external)
    private
    public :: lay_out_coarse_screen, start_coarse_screen, round_to_digits, take_dots, shortlist

    integer, parameter, public :: coarse_lanes = 32
    !> Columns summed in 16 bits. No such stretch of a point is longer than `longest` digits, so
    !> that the high halves of their products cannot overflow.
    integer, parameter :: stretch = 64
    real(sp), parameter :: longest = 46000, largest_digit = 32700

    !> A point as digits * unit, and its squared length.
    type, public :: rounding
        real(sp) :: unit, square
    end type rounding

    type, public :: coarse_screen
        integer :: columns, centers, places
        !> A true dot product, in units of 2**16 digits, is within these of the one summed.
        real(sp) :: below, above
        real(sp) :: square_error  !< Relative, of a squared length
        integer(int16), pointer, contiguous :: panels(:, :) => null()
        real(sp), pointer, contiguous :: units(:) => null(), squares(:) => null()
    end type coarse_screen

contains

    subroutine lay_out_coarse_screen(self, memory, columns, centers)
        type(coarse_screen), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer, intent(in) :: columns, centers

        self%columns = columns
        self%centers = centers
        self%places = centers + modulo(-centers, coarse_lanes)
        call take(memory, self%panels, &
            [integer(int64) :: coarse_lanes * int(columns, int64), self%places / coarse_lanes])
        call take(memory, self%units, [integer(int64) :: self%places])
        call take(memory, self%squares, [integer(int64) :: self%places])
    end subroutine lay_out_coarse_screen

    !> Rounds the centres of a screen that has one group.
    subroutine start_coarse_screen(self, view, digits)
        type(coarse_screen), intent(inout) :: self
        type(screen), intent(in) :: view
        integer(int16), intent(out) :: digits(self%columns)  !< Scratch

        type(rounding) :: rounded
        integer :: center

        ! Truncating both points costs under 2 sqrt(stretch) longest / 2**16 a stretch, and
        ! float32 under 1. Each product's high half is rounded down.
        self%below = ((self%columns - 1) / stretch + 1) &
            * (1.41_sp * sqrt(real(min(self%columns, stretch), sp)) + 1)
        self%above = self%below + self%columns
        self%square_error = 1 - view%shrink
        self%panels(:, size(self%panels, 2)) = 0
        self%units = 0
        self%squares = 2.0_sp**120
        do center = 1, self%centers
            call round_to_digits(self%columns, view%points(:, center), digits, rounded)
            self%panels(mod(center - 1, coarse_lanes) + 1::coarse_lanes, &
                (center - 1) / coarse_lanes + 1) = digits
            self%units(center) = rounded%unit
            self%squares(center) = rounded%square
        end do
    end subroutine start_coarse_screen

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
        type(coarse_screen), intent(in) :: self
        integer, intent(in) :: count  !< A multiple of tile_points
        integer(int16), intent(in) :: points(self%columns, count)
        integer(int32), intent(out) :: dots(self%places, count)

        integer :: place, first, column

        do place = 1, self%places, coarse_lanes
            do first = 1, count, tile_points
                do column = 1, self%columns, stretch
                    call add_stretch(min(stretch, self%columns - column + 1), column == 1, &
                        self%panels(coarse_lanes * (column - 1_int64) + 1:, &
                        place / coarse_lanes + 1), self%columns, points(column, first), &
                        self%places, dots(place, first))
                end do
            end do
        end do
    end subroutine take_dots

    !> gfortran turns the high half of a 16-bit product into one instruction.
    pure subroutine add_stretch(columns, is_first, panel, point_step, points, dot_step, dots)
        integer, intent(in) :: columns, point_step, dot_step
        logical, intent(in) :: is_first
        integer(int16), intent(in) :: panel(coarse_lanes, columns)
        integer(int16), intent(in) :: points((tile_points - 1) * point_step + columns)
        integer(int32), intent(inout) :: dots((tile_points - 1) * dot_step + coarse_lanes)

        integer(int16) :: total(coarse_lanes, tile_points)
        integer :: column, point, lane, kept

        include "tile.inc"
        kept = flag(.not. is_first)
        !GCC$ unroll 8
        do point = 1, tile_points
            !$omp simd
            do lane = 1, coarse_lanes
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

    !> Lists the centres that may be among a row's `wanted` nearest: all, if it is not finite.
    pure subroutine shortlist(self, row, dots, wanted, scratch, flagged, candidates, count)
        type(coarse_screen), intent(in) :: self
        type(rounding), intent(in) :: row
        integer(int32), intent(in) :: dots(self%places)
        integer, intent(in) :: wanted
        real(sp), intent(out) :: scratch(self%places)
        integer(int32), intent(out) :: flagged(self%places)
        integer, intent(out) :: candidates(self%places), count

        call sift(coarse_lanes * (self%places / coarse_lanes), self%units, self%squares, scratch, &
            flagged)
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
            if (max(cutoff, 0.0_sp) + row%square >= horizon**2) cutoff = huge(cutoff)
            do place = 1, places
                flagged(place) = not(flag(squares(place) * (1 - self%square_error) &
                    - gain * units(place) * (dots(place) + self%above) > cutoff))
            end do
        end subroutine sift
    end subroutine shortlist
end module shortlists
