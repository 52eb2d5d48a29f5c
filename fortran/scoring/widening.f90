!> Converts the narrow types that embeddings and images come in to float32, which holds them all.
module widening
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_loc
    use kinds, only: int16, int32, int64, int8, sp
    use loops, only: loop, loop_chunk
    implicit none (type, external)
    private

    integer, parameter, public :: from_float16 = 0, from_bfloat16 = 1, from_uint8 = 2

    type, extends(loop), public :: conversion
        integer :: source
        integer(int8), pointer, contiguous :: bytes(:) => null()
        real(sp), pointer, contiguous :: values(:) => null()
    contains
        procedure :: body => convert_chunk
    end type conversion

contains

    subroutine convert_chunk(self, chunk)
        class(conversion), intent(inout) :: self
        type(loop_chunk), intent(in) :: chunk

        integer(int16), pointer, contiguous :: words(:)

        call c_f_pointer(c_loc(self%bytes), words, [size(self%bytes, kind=int64) / 2])
        associate (first => chunk%first, length => int(chunk%last - chunk%first + 1))
            if (self%source == from_uint8) then
                call widen_bytes(length, self%bytes(first:), self%values(first:))
            else
                call widen_words(length, words(first:), self%source, self%values(first:))
            end if
        end associate
    end subroutine convert_chunk

    pure subroutine widen_bytes(length, bytes, values)
        integer, intent(in) :: length
        integer(int8), intent(in) :: bytes(length)
        real(sp), intent(out) :: values(length)

        values = real(iand(int(bytes), 255), sp)
    end subroutine widen_bytes

    pure subroutine widen_words(length, words, source, values)
        integer, intent(in) :: length, source
        integer(int16), intent(in) :: words(length)
        real(sp), intent(out) :: values(length)

        if (source == from_float16) then
            values = value_of_float16(int(words, int32))
        else
            values = value_of_bits(shiftl(int(words, int32), 16))
        end if
    end subroutine widen_words

    !> It has a sign, 5 bits of exponent biased by 15, and 10 of fraction.
    elemental real(sp) function value_of_float16(word)
        integer(int32), value :: word

        integer(int32), parameter :: least_normal = 2**10, infinity = 31 * 2**10
        integer(int32), parameter :: rebias = (127 - 15) * 2**23
        integer(int32) :: magnitude, bits, subnormal

        magnitude = iand(word, 2**15 - 1)
        bits = shiftl(magnitude, 13) + merge(2 * rebias, rebias, magnitude >= infinity)
        subnormal = transfer(real(magnitude, sp) * 2.0_sp**(-24), bits)
        bits = merge(subnormal, bits, magnitude < least_normal)
        value_of_float16 = value_of_bits(ior(bits, shiftl(shiftr(word, 15), 31)))
    end function value_of_float16

    elemental real(sp) function value_of_bits(bits)
        integer(int32), value :: bits

        value_of_bits = transfer(bits, value_of_bits)
    end function value_of_bits
end module widening
