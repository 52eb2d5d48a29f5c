!> Picks out flagged entries without a branch for each.
!>
!> The usual way, to store every index and advance only past flagged ones, makes each load wait
!> for the store before it on CPUs that do not speculate past stores, as in most virtual machines.
!> Packing flags into the bits of a word, which vectorises, is several times faster there.
module flags
    use kinds, only: int32, int64
    implicit none (type, external)
    private
    public :: flag, pack_flags, list_flagged

    integer, parameter, public :: word = bit_size(0_int32)

contains

    !> All bits set or none, as a vector comparison gives.
    elemental integer(int32) function flag(condition)
        logical, intent(in) :: condition

        flag = merge(-1, 0, condition)
    end function flag

    !> One bit for each flag. gfortran vectorises this only if it is kept from unrolling it.
    pure function pack_flags(count, flagged) result(bits)
        integer, intent(in) :: count  !< At most a word
        integer(int32), intent(in) :: flagged(count)
        integer(int32) :: bits

        integer :: entry
        integer(int32), parameter :: bit(word) = [(shiftl(1_int32, entry - 1), entry=1, word)]

        bits = 0
        !GCC$ unroll 1
        do entry = 1, count
            bits = ior(bits, iand(bit(entry), flagged(entry)))
        end do
    end function pack_flags

    !> Lists the positions of the flags that are set.
    pure subroutine list_flagged(length, flagged, positions, count)
        integer, intent(in) :: length
        integer(int32), intent(in) :: flagged(length)
        integer, intent(inout) :: positions(length)
        integer, intent(out) :: count

        integer(int64) :: bits
        integer :: done

        count = 0
        do done = 0, length - 1, 2 * word
            if (length - done >= 2 * word) then
                bits = joined(pack_flags(word, flagged(done + 1:)), &
                    pack_flags(word, flagged(done + word + 1:)))
            else
                bits = joined(pack_flags(min(word, length - done), flagged(done + 1:)), &
                    pack_flags(length - done - word, flagged(done + word + 1:)))
            end if
            do while (bits /= 0)
                count = count + 1
                positions(count) = done + trailz(bits) + 1
                if (bits == ibset(0_int64, 63)) exit  ! Less 1 would overflow
                bits = iand(bits, bits - 1)
            end do
        end do
    end subroutine list_flagged

    pure integer(int64) function joined(low, high)
        integer(int32), intent(in) :: low, high

        joined = ior(iand(int(low, int64), maskr(word, int64)), shiftl(int(high, int64), word))
    end function joined
end module flags
