!> The screen for long rows: lower bounds on distances, from dot products of quantised points.
!>
!> By the triangle inequality, a distance is within the two points' rounding errors of that between
!> their quantised forms. With 16 bits that is usually close enough to serve as the distance itself.
!> Where it is not, and the centre may be among the nearest, the caller measures it in float32.
module integer_screens
    use arenas, only: arena, take
    use error_bounds, only: largest_square, unit_roundoff
    use flags, only: flag
    use integer_tiles, only: dot_tiles_16, dot_tiles_8
    use kinds, only: int8, int16, int32, int64, lanes, sp, vector_bits
    use quantization, only: padded_width, quantize, rounding
    use screens, only: float_screen
    implicit none (type, external)
    private
    public :: lay_out_integer_screen, start_integer_screen, round_center, to_unsigned
    public :: bound_squares, flag_coarse

    !> Of a square from its expansion in float32, relative to the two squared lengths.
    real(sp), parameter :: cancellation = 12 * unit_roundoff

    type, public :: integer_screen
        integer :: centers, bits = 16
        real(sp) :: tolerance = 0  !< How far a bound that serves as a distance may be below it
        ! By place
        integer(int16), pointer, contiguous :: digits(:, :) => null()
        integer(int8), pointer, contiguous :: bytes(:, :) => null()  !< Instead, with 8 bits
        integer(int32), pointer, contiguous :: biases(:) => null()   !< What unsigned rows add
        real(sp), pointer, contiguous :: units(:) => null(), squares(:) => null(), &
            errors(:) => null()
    end type integer_screen

contains

    subroutine lay_out_integer_screen(self, memory, screen, bits)
        type(integer_screen), intent(out) :: self
        type(arena), intent(inout) :: memory
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: bits  !< At first; 16 may follow 8

        integer(int64) :: places

        self%centers = screen%centers
        self%bits = bits
        self%tolerance = tolerance_for(screen%columns)
        places = screen%places
        call take(memory, self%digits, [int(padded_width(screen%columns, 16), int64), places])
        call take(memory, self%bytes, [int(padded_width(screen%columns, 8), int64), &
            merge(places, 0_int64, bits == 8)])
        call take(memory, self%biases, [places])
        call take(memory, self%units, [places])
        call take(memory, self%squares, [places])
        call take(memory, self%errors, [places])
    end subroutine lay_out_integer_screen

    !> Twice the usual 16-bit errors of two points whose lengths add up to six times their distance.
    pure real(sp) function tolerance_for(columns)
        integer, intent(in) :: columns

        tolerance_for = 2 * 6 * sqrt(columns / 12.0_sp) / 46000
    end function tolerance_for

    subroutine start_integer_screen(self, screen)
        type(integer_screen), intent(inout) :: self
        type(float_screen), intent(in) :: screen

        integer :: place

        self%digits(:, screen%centers + 1:) = 0
        self%bytes(:, screen%centers + 1:) = 0
        self%biases = 0
        self%units = 0
        self%errors = 0
        self%squares = largest_square
        do place = 1, screen%centers
            call round_center(self, screen, place)
        end do
    end subroutine start_integer_screen

    !> Follows the float32 screen's point at one place.
    subroutine round_center(self, screen, place)
        type(integer_screen), intent(inout) :: self
        type(float_screen), intent(in) :: screen
        integer, intent(in) :: place

        type(rounding) :: rounded

        call quantize(screen%columns, screen%points(:, place), self%bits, self%digits(:, place), &
            rounded)
        self%units(place) = rounded%unit
        self%squares(place) = rounded%square
        self%errors(place) = rounded%error
        if (self%bits == 8) call narrow(self%digits(:, place), self%bytes(:, place))
    contains
        subroutine narrow(digits, bytes)
            integer(int16), intent(in) :: digits(screen%columns)
            integer(int8), intent(out) :: bytes(size(self%bytes, 1))

            bytes(:size(digits)) = int(digits, int8)
            bytes(size(digits) + 1:) = 0
            self%biases(place) = 128 * sum(int(digits))
        end subroutine narrow
    end subroutine round_center

    !> Adds 128 to each of a row's 8-bit digits.
    pure subroutine to_unsigned(columns, digits, bytes)
        integer, intent(in) :: columns
        integer(int16), intent(in) :: digits(columns)
        integer(int8), intent(out) :: bytes(padded_width(columns, 8))

        bytes(:columns) = ieor(int(digits, int8), ibset(0_int8, 7))
        bytes(columns + 1:) = 0
    end subroutine to_unsigned

    !> Squares that the true ones are not below, from each listed row to the panel from a place.
    pure subroutine bound_squares(self, place, digits, bytes, rounded, count, listed, squares, &
            least)
        type(integer_screen), intent(in) :: self
        integer, intent(in) :: place, count, listed(count)
        integer(int16), intent(in), contiguous :: digits(:, :)
        integer(int8), intent(in), contiguous :: bytes(:, :)
        type(rounding), intent(in) :: rounded(:)
        real(sp), intent(out) :: squares(lanes, count), least(count)

        integer, parameter :: stride = 64
        integer(int32) :: dots(lanes, stride)
        integer :: done, length, used

        used = min(lanes, self%centers - place + 1)
        if (used < lanes) dots(:, :min(stride, count)) = 0
        do done = 0, count - 1, stride
            length = min(stride, count - done)
            if (self%bits == 8) then
                call dot_tiles_8(size(bytes, 1) * 8 / vector_bits, used, self%bytes(:, place:), &
                    bytes, length, listed(done + 1:), dots)
            else
                call dot_tiles_16(size(digits, 1) * 16 / vector_bits, used, self%digits(:, &
                    place:), digits, length, listed(done + 1:), dots)
            end if
            call expand(self%biases(place:), self%units(place:), self%squares(place:), &
                self%errors(place:), squares(:, done + 1:), least(done + 1:))
        end do
    contains
        pure subroutine expand(biases, units, lengths, errors, squares, least)
            integer(int32), intent(in) :: biases(lanes)
            real(sp), intent(in) :: units(lanes), lengths(lanes), errors(lanes)
            real(sp), intent(out) :: squares(lanes, length), least(length)

            real(sp) :: square
            integer(int32) :: bits
            integer :: entry, lane

            do entry = 1, length
                associate (row => rounded(listed(done + entry)))
                    !$omp simd private(square)
                    do lane = 1, lanes
                        square = (row%square + lengths(lane)) * (1 - cancellation) &
                            - 2 * row%unit * units(lane) * (dots(lane, entry) - biases(lane))
                        squares(lane, entry) = max(0.0_sp, &
                            sqrt(max(0.0_sp, square)) - (row%error + errors(lane)))**2
                    end do
                end associate
            end do
            do entry = 1, length
                bits = huge(bits)
                !GCC$ unroll 1
                do lane = 1, lanes
                    bits = min(bits, transfer(squares(lane, entry), bits))
                end do
                least(entry) = transfer(bits, square)
            end do
        end subroutine expand
    end subroutine bound_squares

    !> Flags those of a row's bounds on a panel that are within a limit, and may be further
    !> below the true distance than the tolerance.
    pure subroutine flag_coarse(self, place, row, squares, limit, flagged)
        type(integer_screen), intent(in) :: self
        integer, intent(in) :: place
        type(rounding), intent(in) :: row
        real(sp), intent(in) :: squares(lanes), limit
        integer(int32), intent(out) :: flagged(lanes)

        call compare(self%squares(place:), self%errors(place:), flagged)
    contains
        pure subroutine compare(lengths, errors, flagged)
            real(sp), intent(in) :: lengths(lanes), errors(lanes)
            integer(int32), intent(out) :: flagged(lanes)

            integer :: lane

            !$omp simd
            do lane = 1, lanes
                flagged(lane) = iand(flag(squares(lane) <= limit), &
                    flag(2 * (row%error + errors(lane)) * sqrt(squares(lane)) + cancellation &
                    * (row%square + lengths(lane)) >= self%tolerance * squares(lane)))
            end do
        end subroutine compare
    end subroutine flag_coarse
end module integer_screens
