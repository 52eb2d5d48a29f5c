!> Rounds a point of the float32 screen to whole numbers of a unit of its own.
module quantization
    use error_bounds, only: far_away
    use kinds, only: int16, sp, vector_bits
    use tiles, only: measure_point, round_point
    implicit none (type, external)
    private
    public :: padded_width, quantize

    !> Dot products of longer rows could overflow 32 bits, and their errors grow as the root.
    integer, parameter, public :: most_quantized_columns = 2**14

    type, public :: rounding
        real(sp) :: unit    !< What a digit is worth
        real(sp) :: error   !< The true point is no further than this from the quantised one
        real(sp) :: square  !< The quantised point's squared length
    end type rounding

    !> For a row that is beyond the screen's range, with digits of 0.
    type(rounding), parameter, public :: untrusted = rounding(0, far_away, 0)

contains

    !> Columns, padded with zeros to whole vectors of digits.
    pure integer function padded_width(columns, bits)
        integer, intent(in) :: columns, bits

        padded_width = columns + modulo(-columns, vector_bits / bits)
    end function padded_width

    pure subroutine quantize(columns, point, bits, digits, rounded)
        integer, intent(in) :: columns, bits
        real(sp), intent(in) :: point(columns)
        integer(int16), intent(out), contiguous :: digits(:)  !< With any padding
        type(rounding), intent(out) :: rounded

        !> No point has a greater length in digits, so that a dot product fits 32 bits.
        real(sp), parameter :: longest = 46000, least_unit = 2.0_sp**(-53)
        real(sp) :: square, widest, residual

        call measure_point(columns, point, square, widest)
        rounded%unit = max(widest * merge(1 / 127.0_sp, 1 / 32000.0_sp, bits == 8), &
            sqrt(square) * (1 / longest), least_unit)
        call round_point(columns, point, 1 / rounded%unit, digits, residual)
        digits(columns + 1:) = 0
        rounded%error = (1.001_sp * sqrt(residual) + 0.012_sp * sqrt(real(columns, sp))) &
            * rounded%unit
        rounded%square = digit_square(columns, digits, rounded%unit)
    end subroutine quantize

    pure real(sp) function digit_square(columns, digits, unit)
        integer, intent(in) :: columns
        integer(int16), intent(in) :: digits(columns)
        real(sp), intent(in) :: unit

        integer :: column, total

        total = 0
        do column = 1, columns
            total = total + int(digits(column))**2
        end do
        digit_square = total * unit**2
    end function digit_square
end module quantization
