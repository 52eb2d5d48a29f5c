!> Carves work arrays out of the one buffer that Python allocates, so that Fortran never does.
!> Laying arrays out in an arena that has no buffer measures the buffer that they need.
!>
!> gfortran will not vectorise a loop over a pointer component, even a contiguous one. So vector
!> loops throughout kmns sit in small routines that take their arrays with explicit shapes.
module arenas
    use, intrinsic :: iso_c_binding, only: c_f_pointer, c_intptr_t, c_loc, c_ptr
    use kinds, only: dp, int8, int16, int32, int64, sp
    implicit none (type, external)
    private
    public :: arena_over, claim, take, bytes_needed, record_in

    integer(c_intptr_t), parameter :: cache_line = 64

    type, public :: arena
        integer(c_intptr_t) :: next = 0
        logical :: has_buffer = .false.
    end type arena

    !> Points an array at fresh memory with the given extents.
    interface take
        module procedure take_int8_2, take_int16_2, take_int32_1, take_int32_2, take_int64_1, &
            take_sp_1, take_sp_2, take_dp_1, take_dp_2, take_dp_3
    end interface take

contains

    function arena_over(buffer) result(memory)
        integer(int8), intent(in), target, contiguous :: buffer(:)
        type(arena) :: memory

        memory = arena(transfer(c_loc(buffer), memory%next), has_buffer=.true.)
    end function arena_over

    !> Where a buffer keeps the record of so many bits that describes its arrays, which come after.
    type(c_ptr) function record_in(buffer, bits, memory)
        integer(int8), intent(in), target, contiguous :: buffer(:)
        integer, intent(in) :: bits
        type(arena), intent(out) :: memory

        memory = arena_over(buffer)
        record_in = claim(memory, bits, [1_int64])
    end function record_in

    !> Size of a buffer that holds, at any alignment, a record and what an empty arena has lent.
    pure function bytes_needed(memory, record_bits) result(bytes)
        type(arena), intent(in) :: memory
        integer, intent(in) :: record_bits
        integer(int64) :: bytes

        bytes = memory%next + record_bits / 8 + 2 * cache_line
    end function bytes_needed

    !> Address of fresh memory, on a cache line, for an array of elements of so many bits.
    function claim(memory, bits, extents) result(address)
        type(arena), intent(inout) :: memory
        integer, intent(in) :: bits
        integer(int64), intent(in) :: extents(:)
        type(c_ptr) :: address

        memory%next = memory%next + modulo(-memory%next, cache_line)
        address = transfer(memory%next, address)
        memory%next = memory%next + bits / 8 * product(extents)
    end function claim

    subroutine take_int8_2(memory, array, extents)
        integer(int8), pointer, contiguous, intent(out) :: array(:, :)
        include "take.inc"
    end subroutine take_int8_2

    subroutine take_int16_2(memory, array, extents)
        integer(int16), pointer, contiguous, intent(out) :: array(:, :)
        include "take.inc"
    end subroutine take_int16_2

    subroutine take_int32_1(memory, array, extents)
        integer(int32), pointer, contiguous, intent(out) :: array(:)
        include "take.inc"
    end subroutine take_int32_1

    subroutine take_int32_2(memory, array, extents)
        integer(int32), pointer, contiguous, intent(out) :: array(:, :)
        include "take.inc"
    end subroutine take_int32_2

    subroutine take_int64_1(memory, array, extents)
        integer(int64), pointer, contiguous, intent(out) :: array(:)
        include "take.inc"
    end subroutine take_int64_1

    subroutine take_sp_1(memory, array, extents)
        real(sp), pointer, contiguous, intent(out) :: array(:)
        include "take.inc"
    end subroutine take_sp_1

    subroutine take_sp_2(memory, array, extents)
        real(sp), pointer, contiguous, intent(out) :: array(:, :)
        include "take.inc"
    end subroutine take_sp_2

    subroutine take_dp_1(memory, array, extents)
        real(dp), pointer, contiguous, intent(out) :: array(:)
        include "take.inc"
    end subroutine take_dp_1

    subroutine take_dp_2(memory, array, extents)
        real(dp), pointer, contiguous, intent(out) :: array(:, :)
        include "take.inc"
    end subroutine take_dp_2

    subroutine take_dp_3(memory, array, extents)
        real(dp), pointer, contiguous, intent(out) :: array(:, :, :)
        include "take.inc"
    end subroutine take_dp_3
end module arenas
