!> Notices when rounding has sent a run round in a circle, by Brent's method (1980): keep the
!> state at passes 8, 16, 32, ... and compare every later one with it.
module cycles
    use arenas, only: arena, take
    use kinds, only: dp, int64
    implicit none (type, external)
    private
    public :: lay_out_watch, start_watch, has_repeated

    !> Results depend on this, since it decides when AS 136's arithmetic is left.
    integer, parameter :: first_checkpoint = 8

    type, public :: cycle_watch
        integer(int64) :: passes, next_checkpoint
        integer :: stage  !< 0 until there is a checkpoint
        integer(int64) :: centers(2)  !< Their fingerprint, since a copy would take much memory
        integer, pointer, contiguous :: labels(:) => null(), second(:) => null()
    end type cycle_watch

contains

    subroutine lay_out_watch(self, memory, rows)
        type(cycle_watch), intent(out) :: self
        type(arena), intent(inout) :: memory
        integer(int64), intent(in) :: rows  !< 0 if has_repeated is never given labels

        call take(memory, self%labels, [rows])
        call take(memory, self%second, [rows])
    end subroutine lay_out_watch

    subroutine start_watch(self)
        type(cycle_watch), intent(inout) :: self

        self%passes = 0
        self%next_checkpoint = first_checkpoint
        self%stage = 0
    end subroutine start_watch

    !> Call at the start of each pass. Labels may be left out if the centres determine them.
    logical function has_repeated(self, stage, centers, labels, second)
        type(cycle_watch), intent(inout) :: self
        integer, intent(in) :: stage
        real(dp), intent(in), contiguous :: centers(:, :)
        integer, intent(in), contiguous, optional :: labels(:), second(:)

        has_repeated = stage == self%stage
        if (has_repeated .and. present(labels)) then
            has_repeated = all(labels == self%labels) .and. all(second == self%second)
        end if
        if (has_repeated) has_repeated = all(fingerprint(size(centers, kind=int64), centers) &
            == self%centers)

        self%passes = self%passes + 1
        if (self%passes < self%next_checkpoint) return
        self%next_checkpoint = 2 * self%passes
        self%stage = stage
        self%centers = fingerprint(size(centers, kind=int64), centers)
        if (present(labels)) then
            self%labels = labels
            self%second = second
        end if
    end function has_repeated

    !> Each half of each value is multiplied by odd numbers that depend on its position, so changes
    !> cancel only by a chance of some 2**-100.
    pure function fingerprint(length, values) result(hash)
        integer(int64), intent(in) :: length
        real(dp), intent(in) :: values(length)
        integer(int64) :: hash(2)

        integer(int64), parameter :: mask = maskr(31, int64), first_step = 1327217885, &
            second_step = 889516853
        integer(int64) :: position, bits, one, other

        hash = 0
        do position = 1, length
            bits = transfer(values(position) + 0, bits)  ! Makes -0 into 0
            one = ior(iand(iand(position, mask) * first_step, mask), 1_int64)
            other = ior(iand(iand(position, mask) * second_step, mask), 1_int64)
            hash(1) = ieor(hash(1), ieor(ibits(bits, 0, 32) * one, shiftr(bits, 32) * other))
            hash(2) = ieor(hash(2), ieor(ibits(bits, 0, 32) * other, shiftr(bits, 32) * one))
        end do
    end function fingerprint
end module cycles
